// Edits and exports, and what happens when things go wrong.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { unzipSync } from "fflate";

import { browserTest, eventually, hashesIn, type Studio, TANK } from "./harness";

const RING = { "ring.obj": readFileSync("examples/ring.obj") };
const WITH_RING = `${TANK}  - {name: ring, shape: {mesh: {file: ring.obj}}, transform: {translate: [0.8, 0, 0.1]}}\n`;
// The ball is in the middle of the picture, and its x arrow points right.
const FACING_BALL = "camera: {position: [0.5, 0.3, 2], look_at: [0.5, 0.3, 0.15]}\n";

function edits(studio: Studio) {
  return studio.label("Take").getByRole("listitem");
}

async function hashAt(studio: Studio, frame: number): Promise<string> {
  await studio.isIn("finished");
  await studio.goTo(frame);
  return studio.label("Hash").innerText();
}

async function grabBall(studio: Studio): Promise<[number, number]> {
  const { x, y, width, height } = (await studio.page.locator("canvas").boundingBox())!;
  const [middle, level] = [x + width / 2, y + height / 2];
  await studio.page.mouse.click(middle, level);
  await studio.label("ball offset x").waitFor();
  await studio.picture();
  await studio.page.mouse.move(middle + 40, level);
  await studio.page.mouse.down();
  return [middle + 40, level];
}

// Returns the path of its scene.
async function exportTake(studio: Studio): Promise<string> {
  const [download] = await Promise.all([
    studio.page.waitForEvent("download"),
    studio.button("Export").click(),
  ]);
  await download.saveAs(`${studio.folder}/take.zip`);
  for (const [path, bytes] of Object.entries(
    unzipSync(readFileSync(`${studio.folder}/take.zip`)),
  )) {
    studio.write(`farm/${path}`, Buffer.from(bytes));
  }
  return `${studio.folder}/farm/tank-take/scene.yaml`;
}

browserTest("an edited take, exported and run in batch, has the same hashes", async (studio) => {
  const { page } = studio;
  await studio.simulate(FACING_BALL + WITH_RING, RING);
  await studio.button("spheres").click();
  const unedited = studio.hashesOf(`${studio.folder}/dropped/scene.yaml`);

  await studio.goTo(10);
  await studio.label("water viscosity slider").fill("70");
  await edits(studio).getByText("water.fluid.viscosity").waitFor();
  assert.notEqual(await hashAt(studio, 11), unedited[10]);
  await studio.goTo(7);
  assert.equal(await studio.label("water viscosity").inputValue(), "0.001");
  await studio.type("gravity x", 2.5);
  await edits(studio).getByText("2.5, -9.81, 0").waitFor();
  await hashAt(studio, 4);
  const [x, y] = await grabBall(studio);
  await page.mouse.move(x - 90, y, { steps: 3 });
  await page.mouse.up();
  await edits(studio)
    .getByText(/move ball -0\.\d+, 0, 0/)
    .waitFor();
  await studio.screenshot("edited");

  const shown = [];
  for (let frame = 1; frame <= 16; ++frame) shown.push(await hashAt(studio, frame));
  assert.deepEqual(shown.slice(0, 4), unedited.slice(0, 4));
  const scene = await exportTake(studio);
  assert.deepEqual(studio.hashesOf(scene, "--partitions=3"), shown);
  assert.deepEqual(hashesIn(scene.replace("scene.yaml", "take.json")), shown);

  for (let left = 2; left >= 0; --left) {
    await studio.button("Remove the edit").first().click();
    await eventually(async () => assert.equal(await edits(studio).count(), left));
  }
  await eventually(async () => assert.equal(await hashAt(studio, 16), unedited[15]));

  await page.keyboard.press("n");
  await studio.label("Scene files").setInputFiles(`${studio.folder}/take.zip`);
  await studio.playsToTheEnd();
  assert.equal(await studio.label("Hash").innerText(), shown[15]);
});

browserTest(
  "a collider dragged while `run --view` plays is recorded frame by frame",
  async (studio) => {
    studio.write("a.yaml", FACING_BALL + TANK.replace("frames: 16", "frames: 2000"));
    const job = studio.start("spindrift", "run", "a.yaml", "--view", "--stats=live.json");
    await studio.page.goto(await job.line("View it at "));
    await studio.button("spheres").click();
    await eventually(async () => assert.ok((await studio.frame()) > 3));
    const [x, y] = await grabBall(studio);
    for (let step = 1; step <= 4; ++step) {
      const before = await studio.frame();
      await studio.page.mouse.move(x + 15 * step, y);
      await eventually(async () => assert.ok((await studio.frame()) > before + 1));
    }
    await studio.page.mouse.up();
    await studio.button("Pause").click();
    await studio.isIn("paused");
    const scene = await exportTake(studio);
    assert.ok(readFileSync(scene, "utf8").match(/move: "ball"/g)!.length >= 3);
    assert.equal(await job.stop("SIGINT"), 130);
    const live = hashesIn(`${studio.folder}/live.json`);
    assert.deepEqual(studio.hashesOf(scene, `--frames=${live.length}`), live);
  },
);

browserTest("it recovers when the server goes away and returns", async (studio) => {
  const { page } = studio;
  await studio.simulate(WITH_RING, RING);
  await studio.goTo(5);
  await studio.type("gravity y", -2);
  await edits(studio).waitFor();
  const hash = await hashAt(studio, 16);
  const lost = page.getByText("Reconnecting");

  // The link alone breaks, and the session is still there afterwards.
  await page.context().setOffline(true);
  await lost.waitFor();
  await studio.type("Frame", 9);
  await page.context().setOffline(false);
  await lost.waitFor({ state: "detached" });
  await studio.shows(9);

  await studio.server!.stop("SIGKILL");
  await lost.waitFor();
  await studio.screenshot("offline");
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    studio.button("Save the edits").click(),
  ]);
  const pasted = studio.write(
    "dropped/pasted.yaml",
    WITH_RING + readFileSync(await saved.path(), "utf8"),
  );
  assert.equal(studio.hashesOf(pasted).at(-1), hash);
  await studio.startServer();
  await lost.waitFor({ state: "detached" });
  await page.getByText("This session has ended").waitFor();
  await studio.screenshot("ended");
  await studio.button("Start it again").click();
  await page.getByText("This session has ended").waitFor({ state: "detached" });
  await studio.playsToTheEnd();
  assert.equal(await studio.label("Hash").innerText(), hash);

  await page.goto(`${studio.url}#session=unknown`);
  await page.getByText("There is no such session").waitFor();
});

browserTest("names and errors that hold HTML appear as text", async (studio) => {
  const { page } = studio;
  const html = (id: string) => `<img class=injected src=x onerror=alert(1)><b>${id}</b>`;
  await studio.open();
  await studio.drop({ "a.yaml": `${TANK}"${html("key")}": 1\n` });
  await page.getByRole("alert").getByText("<img class=injected").waitFor();

  const scene = TANK.replace(/name: (tank|water|ball)/g, (_, name) => `name: "${html(name)}"`);
  await studio.drop({ "a.yaml": scene });
  await studio.playsToTheEnd();
  assert.equal(await page.locator("h1").innerText(), html("tank"));
  assert.equal(await page.title(), `${html("tank")} · Spindrift`);
  await studio.label("Sessions").getByText(html("tank")).waitFor();
  await studio.label("Legend").getByText(html("water")).waitFor();
  await page.getByText("No frame follows this one.").waitFor();
  assert.ok(await studio.label("gravity y").isDisabled());

  await studio.goTo(3);
  await studio.button(html("ball")).click();
  await studio.type(`${html("water")} density`, "1,200");
  await page.getByText('"1,200" is not a plain number').waitFor();
  await studio.type(`${html("water")} density`, -1);
  await page
    .getByRole("alert")
    .getByText("The edit was not made")
    .getByText(html("water"))
    .waitFor();
  await studio.type(`${html("water")} viscosity`, 1e8);
  await studio.isIn("failed");
  await page.locator(".failure").getByText(html("water")).waitFor();
  await studio.screenshot("failed");
  assert.equal(await page.locator(".injected, b").count(), 0);

  await studio.type(`${html("water")} viscosity`, 1);
  await studio.isIn("finished");
});

browserTest("a name that looks like an index is told from it", async (studio) => {
  await studio.simulate(TANK.replace("name: walls", 'name: "1"').replace("name: ball, ", ""));
  await studio.goTo(3);
  await studio.button("collider 1").click();
  await studio.type("collider 1 offset y", 0.05);
  await edits(studio).waitFor();
  const batch = studio.hashesOf(
    studio.write("b.yaml", `${TANK}edits: [{frame: 3, move: ball, to: [0, 0.05, 0]}]`),
  );
  assert.equal(await hashAt(studio, 16), batch.at(-1));
});

browserTest("a damaged frame is reported, and the next good one clears that", async (studio) => {
  await studio.simulate(TANK.replace("frames: 16", "frames: 3"));
  await studio.page.route("**/StreamPreview", async (route) => {
    const response = await route.fetch();
    const body = await response.body();
    body[body.length >> 1] ^= 4;
    await route.fulfill({ body, contentType: "application/grpc-web+proto" });
  });
  await studio.label("Colour by").selectOption("speed");
  await studio.page.getByText("a preview frame is damaged").waitFor();
  await studio.page.unrouteAll({ behavior: "wait" });
  await studio.label("Legend").getByText("speed").waitFor();
  assert.equal(await studio.page.getByRole("alert").count(), 0);
});

browserTest("a page of another origin can neither call the server nor frame it", async (studio) => {
  await studio.startServer();
  const other = createServer((_, response) => response.end("<!doctype html>")).listen(
    0,
    "127.0.0.1",
  );
  try {
    const page = await studio.page.context().newPage();
    await page.goto(`http://127.0.0.1:${(other.address() as AddressInfo).port}/`);
    const call = `${studio.url}spindrift.v1.Spindrift/ListSessions`;
    const outcome = await page.evaluate(async (url) => {
      const headers = { "Content-Type": "application/grpc-web+proto" };
      const request = fetch(url, { method: "POST", headers, body: new Uint8Array(5) });
      return request.then(
        () => "answered",
        () => "refused",
      );
    }, call);
    assert.equal(outcome, "refused");
    await page.setContent(`<iframe src="${studio.url}"></iframe>`);
    assert.equal(await page.frameLocator("iframe").locator(".app").count(), 0);
    const metrics = await (await fetch(`${studio.url}metrics`)).text();
    assert.doesNotMatch(metrics, /ListSessions/);
  } finally {
    other.close();
  }
});
