// The system's Chromium, kept to loopback, with a watch on all that the page must never do.
import assert from "node:assert/strict";
import { waitFor } from "../support/wait.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--disable-gpu",
  "--no-proxy-server",
  // The rule takes in bare addresses too.
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
// Chromium logs each refused request as an error of the page's. The watch has those from the responses.
const REFUSAL_ECHO = /^Failed to load resource: the server responded with a status of/;

function chromiumPath() {
  const path = process.env.TURNPIKE_CHROMIUM ?? NAMES.map((name) => Bun.which(name)).find(Boolean);
  if (!path) throw new Error("Chromium is not on PATH. Install it, or set TURNPIKE_CHROMIUM to its path.");
  return path;
}

/** Whatever goes wrong in the browser, a line each. */
async function watch(context, origin) {
  const faults = [];
  context.on("request", (request) => {
    if (new URL(request.url()).origin !== origin) faults.push(`request to another host: ${request.url()}`);
  });
  context.on("response", (response) => {
    const call = `${response.request().method()} ${new URL(response.url()).pathname}`;
    if (response.status() >= 400) faults.push(`${response.status()} ${call}`);
  });
  context.on("console", (message) => {
    if (message.type() === "error" && !REFUSAL_ECHO.test(message.text())) faults.push(`console: ${message.text()}`);
  });
  context.on("weberror", (error) => faults.push(`uncaught: ${error.error().message}`));
  context.on("dialog", (dialog) => {
    faults.push(`a script opened a dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  await context.addInitScript(() => {
    addEventListener("securitypolicyviolation", (event) => console.error(`CSP violation: ${event.effectiveDirective}`));
  });
  return faults;
}

/** Gives a function that opens a link in a window of its own, with an empty profile. */
export async function launchBrowser({ use }) {
  const { chromium } = await import("playwright-core");
  // The script's own handlers end it on a signal, and Playwright ends the browser at exit.
  const signals = { handleSIGINT: false, handleSIGTERM: false, handleSIGHUP: false };
  const browser = await chromium.launch({ executablePath: chromiumPath(), args: FLAGS, ...signals });
  use({ [Symbol.asyncDispose]: () => browser.close() });
  return (link) => openWindow(browser, use, link);
}

async function openWindow(browser, use, link) {
  const context = await browser.newContext({ locale: "en-US", viewport: { width: 1280, height: 900 } });
  const faults = await watch(context, new URL(link).origin);
  const tolerated = [];
  use({ logs: { slice: (from) => faults.slice(from).map((message) => ({ message })) }, [Symbol.dispose]() {} });
  const page = await context.newPage();
  await page.goto(link);

  return {
    page,
    faults,
    /** Goes to a page by the menu. */
    async visit(name) {
      await page.getByRole("navigation").getByRole("link", { name, exact: true }).click();
      await page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
    },
    /** Waits for a fault that the check has caused on purpose, and strikes it off. */
    async expectFault(pattern) {
      const fault = await waitFor(`the fault ${pattern}`, () => faults.find((each) => pattern.test(each)));
      faults.splice(faults.indexOf(fault), 1);
    },
    /** For a fault that the check causes on purpose, and that a page meets as often as it happens to poll. */
    tolerate: (pattern) => void tolerated.push(pattern),
    async assertNoFault() {
      // Events come in order, so all that the page has done is known once this is back.
      await page.evaluate(() => new Promise(requestAnimationFrame));
      assert.deepEqual(
        faults.filter((fault) => !tolerated.some((pattern) => pattern.test(fault))),
        [],
      );
    },
  };
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const field = (within, label) => within.getByLabel(label, { exact: true });
export const shows = (within, text) => within.getByText(text, { exact: true }).waitFor();

/** Waits until a control is marked wrong and has the focus, and gives the alert that describes it. */
export async function errorBeside(control) {
  await control.and(control.page().locator("[aria-invalid=true]:focus")).waitFor();
  const notes = control.page().locator(`[id="${await control.getAttribute("aria-describedby")}"]`);
  return notes.getByRole("alert").innerText();
}

export const MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>';

/** Elements are counted as well as faults, since the CSP would keep most of them from doing anything. */
export async function assertOnlyText(page) {
  assert.equal(await page.getByRole("main").locator("img, script, [onerror], [href^='javascript:' i]").count(), 0);
}
