import * as fc from "fast-check";

/**
 * Random commented configs, and random edits of them. Each line is made along with the items that it holds, so a test
 * knows which lines an edit may touch without asking the code under test.
 */
export const editedConfigs = fc.array(fc.noBias(fc.nat(839)), { minLength: 500, maxLength: 500 }).map((dice) => {
  let thrown = 0;
  const choose = (count) => (dice[thrown++] ?? 0) % count;
  const tools = { choose, pick: (...options) => options[choose(options.length)], serial: 0 };
  const { root, lines } = config(tools);
  const newLine = tools.pick("\n", "\r\n");
  const text = tools.pick("", "\ufeff") + lines.map((line) => line.text).join(newLine) + tools.pick(newLine, "");
  const before = dataOf(root);
  const steps = Array.from({ length: 1 + choose(4) }, () => edit(tools, root));
  return {
    text,
    newLine,
    before,
    wanted: dataOf(root),
    change: (document) => steps.forEach((step) => void step(document)),
    isReordered: tools.isReordered,
    removesNested: tools.removesNested,
    lines: lines.filter(
      (line) =>
        line.text.trim() && !line.holds.some((node) => node.gone || node.changed || node.touched) && !isLost(line),
    ),
    comments: lines.filter((line) => line.comment && !isLost(line)).map((line) => line.comment),
    lostComments: lines.filter((line) => line.comment && isLost(line)).map((line) => line.comment),
  };
});

const isGone = (node) => node !== undefined && (node.gone || node.parent?.changed || isGone(node.parent));
const isLost = (line) =>
  line.owners.length > 0 && line.owners.every((node) => isGone(node) || (line.inside && node.changed));
const times = (count, make) => Array.from({ length: count }, make);

function dataOf(node) {
  if (node.list) return node.list.map(dataOf);
  if (node.table) return Object.fromEntries([...node.table].map(([key, child]) => [key, dataOf(child)]));
  return node.data;
}

const line = (text, holds = [], owners = holds) => ({ text, holds, owners });

/** Puts a comment at the end of some lines. */
function noted(tools, target) {
  if (tools.choose(2) === 0) return target;
  const comment = `# c${tools.serial++}${tools.pick(".", " 好😀", ', "x" = [1] #', " '''")}`;
  return { ...target, text: target.text + tools.pick(" ", "", "\t ") + comment, comment };
}

function filler(tools, inside?) {
  return times(tools.choose(3), () => ({
    ...noted(tools, line(tools.pick("", "  "), [], inside ? [inside] : [])),
    inside,
  }));
}

function newKey(tools) {
  const id = tools.serial++;
  return tools.pick([`k${id}`, `k${id}`], [`k${id}`, `'k${id}'`], [`大.${id}`, `"大.${id}"`]);
}

function attach(parent, key, node) {
  node.parent = parent;
  if (parent.list) parent.list.push(node);
  else parent.table.set(key, node);
  return node;
}

/** The lines of a value, which is put in `node`. */
function value(tools, node, depth) {
  const id = 5000 + tools.serial++;
  const kind = tools.choose(depth > 1 ? 3 : 6);
  if (kind > 2) return brackets(tools, node, depth, kind === 5);
  const [data, text] =
    kind < 2
      ? tools.pick(
          [id, `${id}`],
          [`u${id}`, `"u${id}"`],
          [`\\#😀${id}]`, `'\\#😀${id}]'`],
          [id, `0x${id.toString(16)}`],
          [id + 0.5, `${id}.50`],
          [BigInt(`900719925474099${id}`), `900719925474099${id}`],
        )
      : tools.pick(
          [`One ${id}\n# Two ${id}\n`, `"""\nOne ${id}\n# Two ${id}\n"""`],
          [`é${id} wrapped\n[x${id}]`, `"""\\u00e9${id} \\\n    wrapped\n[x${id}]"""`],
          [`a\\${id}\n"b${id}"\n`, `'''\na\\${id}\n"b${id}"\n'''`],
        );
  node.data = data;
  return text.split("\n").map((each) => line(each, [node]));
}

/** A list or an inline table, on one line or on many. */
function brackets(tools, node, depth, isTable) {
  Object.assign(node, isTable ? { table: new Map() } : { list: [] });
  const isTall = tools.choose(3) > 0;
  const lines = [{ ...line(isTable ? "{" : "[", [], [node]), inside: node }];
  // Stands for the lines whose brackets or commas any change of the items may touch.
  node.edge = {};
  const edge = (target) => target.holds.push(node.edge);
  edge(lines[0]);
  const endLine = () =>
    lines.push(noted(tools, lines.pop()), ...filler(tools, node), { ...line("  ", [], [node]), inside: node });
  const count = tools.choose(4);
  for (let index = 0; index < count; index++) {
    const isCommaFirst = isTall && index > 0 && tools.choose(8) === 0;
    if (index > 0 && !isCommaFirst) lines.at(-1).text += tools.pick(",", " ,");
    if (isCommaFirst || (isTall && tools.choose(4) > 0)) endLine();
    if (isCommaFirst) {
      lines.at(-1).text += ",";
      edge(lines.at(-1));
      edge(lines.findLast((each) => each.holds.length > 0 && each !== lines.at(-1)));
    }
    const item = isTable ? pair(tools, node, depth + 1) : listItem(tools, node, depth + 1);
    const open = lines.pop();
    const owners = [...(open.items ?? []), item.node];
    const [first, ...rest] = item.lines;
    const joined = { ...first, text: `${open.text} ${first.text}`, holds: [...open.holds, ...first.holds] };
    lines.push(joined, ...rest);
    if (open.items) {
      // Items that share a line cannot be added to or taken away without changing it.
      edge(joined);
      edge(lines.at(-1));
    }
    Object.assign(lines.at(-1), { owners, items: owners, inside: undefined });
  }
  if (count > 0 && tools.choose(2)) lines.at(-1).text += ",";
  else edge(lines.at(-1));
  if (isTall && tools.choose(4) > 0) endLine();
  lines.at(-1).text += isTable ? "}" : "]";
  edge(lines.at(-1));
  lines.at(-1).holds.push(node);
  return lines;
}

function listItem(tools, list, depth) {
  const node = attach(list, undefined, {});
  return { node, lines: value(tools, node, depth) };
}

function pair(tools, table, depth) {
  const parts = times(tools.pick(1, 1, 1, 2, 3), () => newKey(tools));
  const parent = parts
    .slice(0, -1)
    .reduce((outer, [key]) => attach(outer, key, { table: new Map(), within: table }), table);
  const node = attach(parent, parts.at(-1)[0], {});
  const lines = value(tools, node, depth);
  lines[0].text = parts.map(([, text]) => text).join(tools.pick(".", " . ")) + tools.pick(" = ", "=") + lines[0].text;
  return { node, lines };
}

function rows(tools, table, inside?) {
  return times(tools.choose(4), () => {
    const { node, lines } = pair(tools, table, 0);
    lines[0].text = tools.pick("", "  ") + lines[0].text;
    return [
      ...filler(tools, inside),
      ...lines.slice(0, -1),
      noted(tools, { ...lines.at(-1), owners: [node], inside: undefined }),
    ];
  }).flat();
}

function config(tools) {
  const root = { table: new Map() };
  const lines = rows(tools, root);
  const section = (parent, key, header) => {
    const node = attach(parent, key, { table: new Map(), isHeaded: true });
    lines.push(...filler(tools), noted(tools, line(header, [node])), ...rows(tools, node, node));
    return node;
  };
  const group = (name, empty) => root.table.get(name) ?? attach(root, name, { ...empty, isHeaded: true });
  for (let count = tools.choose(5); count > 0; count--) {
    const [key, text] = newKey(tools);
    const kind = tools.choose(4);
    if (kind === 0) section(root, key, `[ ${text} ]`);
    else if (kind === 1) section(group("channels", { table: new Map() }), key, `[channels.${text}]`);
    else {
      const link = section(group("links", { list: [] }), undefined, "[[links]]");
      if (tools.choose(3) === 0) section(link, key, `[links.${text}]`);
    }
  }
  return { root, lines: [...lines, ...filler(tools)] };
}

function newData(tools, depth = 0) {
  const id = tools.serial++;
  const kind = tools.choose(depth > 1 ? 2 : 4);
  if (kind === 0) return tools.pick(`n${id}`, -id - 1, id + 0.25, 2n ** 60n + BigInt(id));
  const piece = () => tools.pick("\n", '"', '"""', "'", "'''", "\\", "\r\n", "\t", "\x7f", " # ", "😀");
  if (kind === 1) return `${piece()}n${id}${times(tools.choose(4), piece).join("")}`;
  return kind === 2 ? times(tools.choose(3), () => newData(tools, depth + 1)) : newTable(tools, depth);
}

function newTable(tools, depth = 0) {
  return Object.fromEntries(times(tools.choose(3), () => [newKey(tools)[0], newData(tools, depth + 1)]));
}

function* containers(node, path = []) {
  if (!node.list && !node.table) return;
  yield { node, path };
  for (const [step, child] of (node.list ?? node.table).entries()) yield* containers(child, [...path, step]);
}

/** Makes one edit in the tree, and gives a function that makes it in a parsed document. */
function edit(tools, root) {
  const { node, path } = tools.pick(...containers(root));
  const step = (node.list ? editList : editTable)(tools, node);
  for (let each = node; each; each = each.edge ? undefined : each.parent) if (each.edge) each.edge.touched = true;
  return (document) => step(path.reduce((outer, key) => outer[key], document));
}

function editList(tools, { list, isHeaded }) {
  const at = tools.choose(list.length + 1);
  const kind = at === list.length ? "add" : tools.pick("add", "remove", "replace", "move");
  if (kind === "move") {
    const to = tools.choose(list.length);
    const move = (items) => items.splice(to, 0, ...items.splice(at, 1));
    tools.isReordered = true;
    move(list);
    return move;
  }
  const added = kind === "remove" ? [] : [isHeaded ? newTable(tools) : newData(tools)];
  const removed = list.splice(at, kind === "add" ? 0 : 1, ...added.map((data) => ({ data })));
  for (const node of removed) node.gone = true;
  tools.removesNested ||= removed.some((node) => node.table || node.list);
  return (items) => items.splice(at, removed.length, ...structuredClone(added));
}

function editTable(tools, { table }) {
  const written = [...table.keys()].filter((key) => table.get(key).parent);
  const key = tools.pick(newKey(tools)[0], ...written);
  const old = table.get(key);
  if (old && tools.choose(2)) {
    old.gone = true;
    table.delete(key);
    return (values) => delete values[key];
  }
  let data = newData(tools);
  // Two lists or two tables would be merged, and the other edits cover that.
  while (old && typeof dataOf(old) === "object" && typeof data === "object") data = newData(tools, 2);
  if (old) {
    old[old.isHeaded || old.within ? "gone" : "changed"] = true;
    if (old.edge) old.edge.touched = true;
  }
  table.set(key, { data });
  return (values) => Object.assign(values, { [key]: structuredClone(data) });
}
