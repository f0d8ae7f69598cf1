import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Sums } from "../../turn/hours.ts";
import { api, ask } from "../api.ts";
import { useWords } from "../context.ts";
import { amount, dateTime, duration } from "../format.ts";
import { useLoad } from "../hooks.ts";
import type { Words } from "../words/en.ts";
import { LoadFailure, Section } from "./notices.tsx";

const POLL_MS = 15_000;
const RANGES = ["day", "week", "month"] as const;

type Point = Sums & { at: number };
/** A figure for any stretch of time: one bar's, or the whole range's. */
type Measure = (points: Point[]) => number;

interface Chart {
  title: string;
  format(t: Words, value: number): string;
  whole: Measure;
  /** A share of the whole, drawn over it. */
  part?: { name: string; measure: Measure; series: string };
}

const sum =
  (...keys: (keyof Sums)[]): Measure =>
  (points) =>
    points.flatMap((point) => keys.map((key) => point[key])).reduce((total, value) => total + value, 0);
const mean =
  (key: keyof Sums): Measure =>
  (points) =>
    sum(key)(points) / Math.max(1, sum("answered")(points));

function chartsIn({ charts: words }: Words): Chart[] {
  const part = (name: string, measure: Measure, series = "series-0"): Chart["part"] => ({ name, measure, series });
  return [
    { title: words.turns, format: amount, whole: sum("turns"), part: part(words.failed, sum("failed"), "series-bad") },
    {
      title: words.latency,
      format: duration,
      whole: mean("answerMs"),
      part: part(words.firstWord, mean("firstTextMs")),
    },
    {
      title: words.tokens,
      format: amount,
      whole: sum("promptTokens", "completionTokens"),
      part: part(words.cached, sum("cachedTokens")),
    },
    { title: words.cost, format: amount, whole: sum("cost") },
  ];
}

export function Charts(): VNode {
  const t = useWords();
  const [range, setRange] = useState<(typeof RANGES)[number]>("day");
  const { data, error } = useLoad(
    () => ask(api.overview.charts.$get({ query: { range } })),
    [range],
    () => POLL_MS,
  );
  const charts = chartsIn(t);
  const ranges = (
    <fieldset class="segments" aria-label={t.charts.range}>
      {RANGES.map((each) => (
        <button key={each} type="button" aria-pressed={each === range} onClick={() => setRange(each)}>
          {t.charts.ranges[each]}
        </button>
      ))}
    </fieldset>
  );
  return (
    <Section title={t.charts.title} aside={ranges}>
      <LoadFailure error={error} />
      <div class="charts">
        {data && charts.map((chart) => <Bars key={chart.title} chart={chart} points={data.points} />)}
      </div>
      {data && <Figures charts={charts} points={data.points} />}
    </Section>
  );
}

function Bars({ chart: { title, format, whole, part }, points }: { chart: Chart; points: Point[] }): VNode {
  const t = useWords();
  const highest = Math.max(...points.map((point) => whole([point])));
  const bar = (series: string, index: number, value: number): VNode => {
    const height = value > 0 ? Math.max(1.5, (100 * value) / highest) : 0;
    return <rect class={series} x={index + 0.14} y={100 - height} width={0.72} height={height} />;
  };
  const total = format(t, whole(points));
  return (
    <figure class="card chart">
      <figcaption>
        <span class="help">{title}</span>
        <strong>{total}</strong>
      </figcaption>
      <p class="legend">
        {part && (
          <span class={part.series}>
            {part.name} {format(t, part.measure(points))}
          </span>
        )}
      </p>
      <svg
        viewBox={`0 0 ${points.length} 100`}
        preserveAspectRatio="none"
        role="img"
        aria-label={t.charts.summary(title, total, format(t, highest))}
      >
        {points.map((point, index) => (
          <g key={point.at}>
            <title>{`${dateTime(t, point.at)}: ${format(t, whole([point]))}`}</title>
            <rect class="slot" x={index} width={1} height={100} />
            {bar("series-1", index, whole([point]))}
            {part && bar(part.series, index, part.measure([point]))}
          </g>
        ))}
      </svg>
      <p class="axis help">
        <span>{points[0] && dateTime(t, points[0].at)}</span>
        <span>{t.charts.now}</span>
      </p>
    </figure>
  );
}

/** The same numbers, for those who cannot see the bars or hover over them. */
function Figures({ charts, points }: { charts: Chart[]; points: Point[] }): VNode {
  const t = useWords();
  const columns = charts.flatMap(({ title, format, whole, part }) => [
    { name: title, format, measure: whole },
    ...(part ? [{ ...part, format }] : []),
  ]);
  return (
    <details class="fold">
      <summary>{t.charts.table}</summary>
      <div class="scrolls">
        <table>
          <thead>
            <tr>
              {[t.charts.from, ...columns.map(({ name }) => name)].map((name) => (
                <th key={name} scope="col">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {points.toReversed().map((point) => (
              <tr key={point.at}>
                <th scope="row">{dateTime(t, point.at)}</th>
                {columns.map(({ name, format, measure }) => (
                  <td key={name}>{format(t, measure([point]))}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </details>
  );
}
