// Tests edits, exports, and recovery from errors.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { unzipSync } from "fflate";

import { browserTest, eventually, hashesIn, type Fixture, TANK } from "./harness";

const RING = { "ring.obj": readFileSync("examples/ring.obj") };
const WITH_RING = `${TANK}  - {name: ring, shape: {mesh: {file: ring.obj}}, transform: {translate: [0.8, 0, 0.1]}}\n`;
// The ball is in the middle of the picture, and its x arrow points right.
const FACING_BALL = "camera: {position: [0.5, 0.3, 2], look_at: [0.5, 0.3, 0.15]}\n";

function edits(fixture: Fixture) {
  return fixture.label("Take").getByRole("listitem");
}

async function hashAt(fixture: Fixture, frame: number): Promise<string> {
  await fixture.isIn("finished");
  await fixture.goTo(frame);
  return fixture.label("Hash").innerText();
}

async function grabBall(fixture: Fixture): Promise<[number, number]> {
  const { x, y, width, height } = (await fixture.page.locator("canvas").boundingBox())!;
  const [middle, level] = [x + width / 2, y + height / 2];
  await fixture.page.mouse.click(middle, level);
  await fixture.label("ball offset x").waitFor();
  await fixture.picture();
  await fixture.page.mouse.move(middle + 40, level);
  await fixture.page.mouse.down();
  return [middle + 40, level];
}

// Exports and unzips the take, and returns the path of its scene file.
async function exportTake(fixture: Fixture): Promise<string> {
  const [download] = await Promise.all([
    fixture.page.waitForEvent("download"),
    fixture.button("Export").click(),
  ]);
  await download.saveAs(`${fixture.folder}/take.zip`);
  for (const [path, bytes] of Object.entries(
    unzipSync(readFileSync(`${fixture.folder}/take.zip`)),
  )) {
    fixture.write(`farm/${path}`, Buffer.from(bytes));
  }
  return `${fixture.folder}/farm/tank-take/scene.yaml`;
}

browserTest("an edited take, exported and run in batch, has the same hashes", async (fixture) => {
  const { page } = fixture;
  await fixture.simulate(FACING_BALL + WITH_RING, RING);
  await fixture.button("spheres").click();
  const unedited = fixture.hashesOf(`${fixture.folder}/dropped/scene.yaml`);

  await fixture.goTo(10);
  await fixture.label("water viscosity slider").fill("70");
  await edits(fixture).getByText("water.fluid.viscosity").waitFor();
  assert.notEqual(await hashAt(fixture, 11), unedited[10]);
  await fixture.goTo(7);
  assert.equal(await fixture.label("water viscosity").inputValue(), "0.001");
  await fixture.type("gravity x", 2.5);
  await edits(fixture).getByText("2.5, -9.81, 0").waitFor();
  await hashAt(fixture, 4);
  const [x, y] = await grabBall(fixture);
  await page.mouse.move(x - 90, y, { steps: 3 });
  await page.mouse.up();
  await edits(fixture)
    .getByText(/move ball -0\.\d+, 0, 0/)
    .waitFor();
  await fixture.screenshot("edited");

  const shown = [];
  for (let frame = 1; frame <= 16; ++frame) shown.push(await hashAt(fixture, frame));
  assert.deepEqual(shown.slice(0, 4), unedited.slice(0, 4));
  const scene = await exportTake(fixture);
  assert.deepEqual(fixture.hashesOf(scene, "--partitions=3"), shown);
  assert.deepEqual(hashesIn(scene.replace("scene.yaml", "take.json")), shown);

  for (let left = 2; left >= 0; --left) {
    await fixture.button("Remove the edit").first().click();
    await eventually(async () => assert.equal(await edits(fixture).count(), left));
  }
  await eventually(async () => assert.equal(await hashAt(fixture, 16), unedited[15]));

  await page.keyboard.press("n");
  await fixture.label("Scene files").setInputFiles(`${fixture.folder}/take.zip`);
  await fixture.playsToTheEnd();
  assert.equal(await fixture.label("Hash").innerText(), shown[15]);
});

browserTest(
  "a collider dragged while `run --view` plays is recorded frame by frame",
  async (fixture) => {
    fixture.write("a.yaml", FACING_BALL + TANK.replace("frames: 16", "frames: 100000"));
    const job = fixture.start("spindrift", "run", "a.yaml", "--view", "--stats=live.json");
    await fixture.page.goto(await job.line("View it at "));
    await fixture.button("spheres").click();
    await eventually(async () => assert.ok((await fixture.frame()) > 3));
    const [x, y] = await grabBall(fixture);
    for (let step = 1; step <= 4; ++step) {
      const before = await fixture.frame();
      await fixture.page.mouse.move(x + 15 * step, y);
      await eventually(async () => assert.ok((await fixture.frame()) > before + 1));
    }
    await fixture.page.mouse.up();
    await fixture.button("Pause").click();
    await fixture.isIn("paused");
    const scene = await exportTake(fixture);
    assert.ok(readFileSync(scene, "utf8").match(/move: "ball"/g)!.length >= 3);
    assert.equal(await job.stop("SIGINT"), 130);
    const live = hashesIn(`${fixture.folder}/live.json`);
    assert.deepEqual(fixture.hashesOf(scene, `--frames=${live.length}`), live);
  },
);

browserTest("it recovers when the server goes away and returns", async (fixture) => {
  const { page } = fixture;
  await fixture.simulate(WITH_RING, RING);
  await fixture.goTo(5);
  await fixture.type("gravity y", -2);
  await edits(fixture).waitFor();
  const hash = await hashAt(fixture, 16);
  const lost = page.getByText("Reconnecting");

  // Only the connection breaks here, so the session still exists afterwards.
  await page.context().setOffline(true);
  await lost.waitFor();
  await fixture.type("Frame", 9);
  await page.context().setOffline(false);
  await lost.waitFor({ state: "detached" });
  await fixture.shows(9);

  await fixture.server!.stop("SIGKILL");
  await lost.waitFor();
  await fixture.screenshot("offline");
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    fixture.button("Save the edits").click(),
  ]);
  const pasted = fixture.write(
    "dropped/pasted.yaml",
    WITH_RING + readFileSync(await saved.path(), "utf8"),
  );
  assert.equal(fixture.hashesOf(pasted).at(-1), hash);
  await fixture.startServer();
  await lost.waitFor({ state: "detached" });
  await page.getByText("This session has ended").waitFor();
  await fixture.screenshot("ended");
  await fixture.button("Start it again").click();
  await page.getByText("This session has ended").waitFor({ state: "detached" });
  await fixture.playsToTheEnd();
  assert.equal(await fixture.label("Hash").innerText(), hash);

  await page.goto(`${fixture.url}#session=unknown`);
  await page.getByText("There is no such session").waitFor();
});

browserTest("names and errors that hold HTML appear as text", async (fixture) => {
  const { page } = fixture;
  const html = (id: string) => `<img class=injected src=x onerror=alert(1)><b>${id}</b>`;
  await fixture.open();
  await fixture.drop({ "a.yaml": `${TANK}"${html("key")}": 1\n` });
  await page.getByRole("alert").getByText("<img class=injected").waitFor();

  const scene = TANK.replace(/name: (tank|water|ball)/g, (_, name) => `name: "${html(name)}"`);
  await fixture.drop({ "a.yaml": `${scene}solver: {fluid: dfsph}\n` });
  await fixture.playsToTheEnd();
  assert.equal(await page.locator("h1").innerText(), html("tank"));
  assert.equal(await page.title(), `${html("tank")} · Spindrift`);
  await fixture.label("Sessions").getByText(html("tank")).waitFor();
  await fixture.label("Legend").getByText(html("water")).waitFor();
  await page.getByText("No frame follows this one.").waitFor();
  assert.ok(await fixture.label("gravity y").isDisabled());

  await fixture.goTo(3);
  await fixture.button(html("ball")).click();
  await fixture.type(`${html("water")} density`, "1,200");
  await page.getByText('"1,200" is not a plain number').waitFor();
  await fixture.type(`${html("water")} density`, -1);
  await page
    .getByRole("alert")
    .getByText("The edit was not made")
    .getByText(html("water"))
    .waitFor();
  await fixture.type(`${html("water")} viscosity`, 1e8);
  await fixture.isIn("failed");
  await page.locator(".failure").getByText(html("water")).waitFor();
  await fixture.screenshot("failed");
  assert.equal(await page.locator(".injected, b").count(), 0);

  await fixture.type(`${html("water")} viscosity`, 1);
  await fixture.isIn("finished");
});

browserTest("a name that looks like an index is told from it", async (fixture) => {
  await fixture.simulate(TANK.replace("name: walls", 'name: "1"').replace("name: ball, ", ""));
  await fixture.goTo(3);
  await fixture.button("collider 1").click();
  await fixture.type("collider 1 offset y", 0.05);
  await edits(fixture).waitFor();
  const batch = fixture.hashesOf(
    fixture.write("b.yaml", `${TANK}edits: [{frame: 3, move: ball, to: [0, 0.05, 0]}]`),
  );
  assert.equal(await hashAt(fixture, 16), batch.at(-1));
});

browserTest("a damaged frame is reported, and the next good one clears that", async (fixture) => {
  await fixture.simulate(TANK.replace("frames: 16", "frames: 3"));
  await fixture.page.route("**/StreamPreview", async (route) => {
    const response = await route.fetch();
    const body = await response.body();
    body[body.length >> 1] ^= 4;
    await route.fulfill({ body, contentType: "application/grpc-web+proto" });
  });
  await fixture.label("Colour by").selectOption("speed");
  await fixture.page.getByText("a preview frame is damaged").waitFor();
  await fixture.page.unrouteAll({ behavior: "wait" });
  await fixture.label("Legend").getByText("speed").waitFor();
  assert.equal(await fixture.page.getByRole("alert").count(), 0);
});

browserTest(
  "a page of another origin can neither call the server nor frame it",
  async (fixture) => {
    await fixture.startServer();
    const other = createServer((_, response) => response.end("<!doctype html>")).listen(
      0,
      "127.0.0.1",
    );
    try {
      const page = await fixture.page.context().newPage();
      await page.goto(`http://127.0.0.1:${(other.address() as AddressInfo).port}/`);
      const call = `${fixture.url}spindrift.v1.Spindrift/ListSessions`;
      const outcome = await page.evaluate(async (url) => {
        const headers = { "Content-Type": "application/grpc-web+proto" };
        const request = fetch(url, { method: "POST", headers, body: new Uint8Array(5) });
        return request.then(
          () => "answered",
          () => "refused",
        );
      }, call);
      assert.equal(outcome, "refused");
      await page.setContent(`<iframe src="${fixture.url}"></iframe>`);
      assert.equal(await page.frameLocator("iframe").locator(".app").count(), 0);
      const metrics = await (await fetch(`${fixture.url}metrics`)).text();
      assert.doesNotMatch(metrics, /ListSessions/);
    } finally {
      other.close();
    }
  },
);
