// Tests starting sessions, playback and the display controls.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { browserTest, eventually, type Fixture, TANK } from "./harness";

async function drag(fixture: Fixture, button: "left" | "middle" | "right", key?: string) {
  const { mouse, keyboard } = fixture.page;
  await mouse.move(300, 150);
  if (key) await keyboard.down(key);
  await mouse.down({ button });
  await mouse.move(340, 190);
  await mouse.up({ button });
  if (key) await keyboard.up(key);
}

browserTest(
  "an example starts as a draft, its frames arrive and the picture changes",
  async (fixture) => {
    const { page } = fixture;
    await fixture.open();
    await page.getByText("No sessions yet.").waitFor();
    await fixture.label("Quality").selectOption("3");
    await fixture.screenshot("start");
    await page.getByRole("button", { name: /^pour / }).click();
    await fixture.playsToTheEnd();
    await page.getByText("Draft: spacing is 0.06, not 0.02").waitFor();
    assert.match(
      await fixture.label("Sessions").innerText(),
      /pour\s+finished\s+draft\s+60 \/ 60/i,
    );
    assert.equal(await page.getByRole("progressbar").getAttribute("aria-valuenow"), "100");
    await fixture.changesPicture("another frame", () => fixture.goTo(28));
    await fixture.screenshot("draft");

    assert.match(await fixture.label("Kernels").innerText(), /flip\S+\s+[\d.]+ m?s/);
    assert.match(await fixture.label("Particles").innerText(), /^[1-9]\d\d$/);
    await fixture.label("Colour by").selectOption("speed");
    await fixture
      .label("Bandwidth")
      .getByText(/^[1-9][\d.]* k?B\/s/)
      .waitFor();

    await fixture.button("Run as final").click();
    await fixture.label("Particles").getByText("16,000").waitFor();
    assert.equal(await page.getByText("Draft: spacing").count(), 0);
    page.once("dialog", (dialog) => dialog.accept());
    await fixture.button("Delete pour").last().click();
    await page.getByText("Start a session").waitFor();
    assert.equal(await page.getByRole("progressbar").count(), 1);
  },
);

browserTest("play, pause, step, scrub and loop work by button and by key", async (fixture) => {
  const { page } = fixture;
  await fixture.open();
  await fixture.drop({ "scene.yaml": TANK.replace("frames: 16", "frames: 100000") });
  await eventually(async () => assert.ok((await fixture.frame()) > 8));
  await fixture.button("Pause").click();
  await fixture.isIn("paused");
  await fixture.button("Newest frame").click();
  const newest = Number(await fixture.label("Frame").inputValue());
  const moves: [() => Promise<void>, number][] = [
    [() => fixture.button("Step forward").click(), newest + 1],
    [() => page.keyboard.press("ArrowRight"), newest + 2],
    [() => fixture.button("Step back").click(), newest + 1],
    [() => page.keyboard.press("ArrowLeft"), newest],
    [() => fixture.button("First frame").click(), 1],
    [() => page.keyboard.press("Shift+ArrowRight"), newest + 2],
    [() => page.keyboard.press("Shift+ArrowLeft"), 1],
    // This click is far past the last simulated frame.
    [() => fixture.label("Timeline").click(), newest + 2],
  ];
  for (const [move, frame] of moves) {
    await move();
    await fixture.shows(frame);
    await fixture.isIn("paused");
  }
  await page.keyboard.press("Space");
  await eventually(async () => assert.ok((await fixture.frame()) > newest + 4));
  await page.keyboard.press("Space");
  await fixture.isIn("paused");

  await fixture.drop({ "scene.yaml": TANK });
  await page.locator('[aria-valuemax="16"]').waitFor();
  await fixture.playsToTheEnd();
  const { x, y, width } = (await fixture.label("Timeline").boundingBox())!;
  await page.mouse.move(x + width - 1, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + width / 3, y + 10, { steps: 4 });
  await page.mouse.up();
  await fixture.shows(6);
  await fixture.button("Loop").click();
  await fixture.button("Play").click();
  await page.waitForFunction(
    () => Number(document.querySelector("[role=slider]")!.ariaValueNow) < 6,
  );
});

browserTest(
  "every display control changes the picture, and the legend follows",
  async (fixture) => {
    const { page } = fixture;
    await fixture.startServer();
    fixture.write("a.yaml", TANK.replace("spacing: 0.03", "spacing: 0.012"));
    const flags = ["--set=frames=4", "--partitions=3", "--view", `--server=${fixture.address}`];
    await page.goto(
      await fixture.start("spindrift", "run", "a.yaml", ...flags).line("View it at "),
    );
    await fixture.playsToTheEnd();
    await fixture.screenshot("liquid");
    assert.match(await fixture.label("Legend").innerText(), /object\s+water/);
    for (const style of ["sprites", "spheres"]) {
      await fixture.changesPicture(style, () => fixture.button(style).click());
      await fixture.screenshot(style);
    }
    for (const [name, legend] of Object.entries({
      speed: /speed, m\/s\s+[\d.]+\s+[\d.]+/,
      partition: /partition\s+0\s+1\s+2/,
      density: /density, kg\/m³\s+\d+\s+1[01]\d\d/,
      velocity: /velocity length/,
    })) {
      await fixture.changesPicture(name, () => fixture.label("Colour by").selectOption(name));
      assert.match(await fixture.label("Legend").innerText(), legend);
    }
    await fixture.changesPicture("component", () => fixture.label("Component").selectOption("y"));
    await fixture.changesPicture("budget", () => fixture.label("Budget").selectOption("10000"));
    assert.match(await fixture.label("Drawn").innerText(), /^10,000/);
    await fixture.changesPicture("size", () => fixture.label("Size").fill("0.5"));
    await fixture.changesPicture("grid", () => fixture.label("Grid").click());
    await fixture.changesPicture("colliders", () =>
      page.getByRole("checkbox", { name: "Colliders" }).click(),
    );
    for (const key of ["g", "h", "3", "c"]) {
      await fixture.changesPicture(key, () => page.keyboard.press(key));
    }
    await page.keyboard.press("?");
    await page.getByRole("dialog").getByText("Frame all").waitFor();
    await fixture.screenshot("shortcuts");
  },
);

browserTest("the camera answers to Maya's and Blender's mouse, and frames all", async (fixture) => {
  const camera = "camera: {position: [0.5, 1, 2], look_at: [0.2, 0, 0]}\n";
  await fixture.simulate(camera + TANK.replace("frames: 16", "frames: 2"));
  await fixture.button("spheres").click();
  const named = await fixture.picture();
  await fixture.changesPicture("frame all", () => fixture.page.keyboard.press("f"));
  const framed = await fixture.picture();
  // Framing keeps the direction of view, so it undoes a pan or a zoom, and not an orbit.
  const framesBack = async () => {
    await fixture.button("Frame all").click();
    return framed.equals(await fixture.picture());
  };
  await fixture.page.mouse.move(300, 150);
  await fixture.changesPicture("wheel", () => fixture.page.mouse.wheel(0, 300));
  assert.ok(await framesBack());
  for (const [button, key] of [
    ["right"],
    ["middle", "Alt"],
    ["middle", "Shift"],
    ["right", "Alt"],
    ["middle", "Control"],
  ] as const) {
    // prettier-ignore
    await fixture.changesPicture(`${key} ${button}`, () => drag(fixture, button, key));
    assert.ok(await framesBack(), `${key} ${button} rotated the view`);
  }
  for (const [button, key] of [["left"], ["left", "Alt"], ["middle"]] as const) {
    await drag(fixture, button, key);
    assert.ok(!(await framesBack()), `${key} ${button} did not rotate the view`);
    await fixture.button("Scene's camera").click();
    assert.ok(named.equals(await fixture.picture()));
  }
});

browserTest(
  "a dropped folder finds its meshes, and one that is missing is named",
  async (fixture) => {
    const scene = TANK.replace(/sphere: .*/, "mesh: {file: ../geo/ring.obj}}}");
    await fixture.open();
    await fixture.drop({ "alone.yaml": scene });
    await fixture.page.getByText(/alone\.yaml:8:\d+: .*ring\.obj is not among the files/).waitFor();
    await fixture.drop({ "ring.obj": readFileSync("examples/ring.obj") });
    await fixture.playsToTheEnd();
    await fixture.drop({
      "shot/scenes/a.yaml": scene,
      "shot/scenes/b.yaml": TANK,
      "shot/geo/ring.obj": readFileSync("examples/ring.obj"),
    });
    await fixture.page.getByRole("button", { name: "shot/scenes/a.yaml" }).click();
    await fixture.playsToTheEnd();
    const batch = fixture.hashesOf(`${fixture.folder}/dropped/shot/scenes/a.yaml`);
    assert.equal(await fixture.label("Hash").innerText(), batch.at(-1));
  },
);

browserTest(
  "plain particles show beside a liquid, by their attributes, under a live field",
  async (fixture) => {
    const effects = `attributes: [{name: heat, update: exp(-age)}]
emitters: [{into: dust, point: {position: [0.7, 0.4, 0.15]}, rate: 500, speed: 1}]
fields: [{name: wind, air: {velocity: [2, 0, 0]}, objects: dust}]
`;
    await fixture.simulate(
      effects + TANK.replace("objects:", "objects:\n  - {name: dust, particles: {}}"),
    );
    await fixture.screenshot("effects");
    await fixture.changesPicture("heat", () => fixture.label("Colour by").selectOption("heat"));
    assert.match(await fixture.label("Legend").innerText(), /heat\s+0\.\d+\s+1/);
    const before = await fixture.label("Hash").innerText();
    await fixture.goTo(4);
    await fixture.type("wind magnitude", 9);
    await fixture.label("Take").getByText("wind.magnitude").waitFor();
    await fixture.isIn("finished");
    await fixture.goTo(16);
    assert.notEqual(await fixture.label("Hash").innerText(), before);
  },
);

browserTest("a dropped sequence deforms on screen, and instances rotate", async (fixture) => {
  const card = (y: number) => `v 0 0 0\nv 1 0 0\nv 1 ${y} 0\nv 0 ${y} 0\nf 1 2 3 4\n`;
  await fixture.simulate(
    `frames: 3
spacing: 0.02
gravity: [0, 0, 0]
camera: {position: [0, 0.5, 3], look_at: [0, 0.5, 0]}
objects:
  - name: brick
    shape: {sphere: {center: [-0.5, 0.5, 0], radius: 0.01}}
    particles: {spin: [0, 0, 1000], instance: {shape: {box: {min: [0, 0, 0], max: [0.3, 0.1, 0.1]}}}}
colliders: [{shape: {mesh: {files: "card.#.obj"}}}]
`,
    { "card.1.obj": card(0.2), "card.2.obj": card(0.6), "card.3.obj": card(1) },
  );
  await fixture.page.locator('canvas[data-changed-meshes^="0:"]').waitFor();
  await fixture.screenshot("changed-meshes");
  await fixture.goTo(1);
  await fixture.page.locator('canvas[data-changed-meshes=""]').waitFor();
  await fixture.changesPicture("no colliders", () => fixture.page.locator("body").press("h"));
  await fixture.changesPicture("the brick's rotation", () => fixture.goTo(2));
});

browserTest(
  "cloth, strands and bodies show as surfaces, or as their particles",
  async (fixture) => {
    await fixture.simulate(`frames: 8
spacing: 0.04
objects:
  - {name: sheet, shape: {sheet: {origin: [-0.4, 0.3, -0.4], u: [0.8, 0, 0], v: [0, 0, 0.8]}}, cloth: {}}
  - {name: box, shape: {box: {min: [-0.1, 0, -0.1], max: [0.1, 0.2, 0.1]}}, shape_matched: {}}
  - {name: rope, shape: {line: {from: [-0.5, 0.4, 0], to: [0.5, 0.4, 0]}}, rope: {}}
colliders: [{shape: {plane: {}}}]
`);
    await fixture.page.locator('canvas[data-surfaces="8:0"]').waitFor();
    await fixture.screenshot("surfaces");
    await fixture.changesPicture("another frame", async () => {
      await fixture.goTo(1);
      await fixture.page.locator('canvas[data-surfaces="1:0"]').waitFor();
    });
    await fixture.changesPicture("spheres", () => fixture.page.locator("body").press("2"));
  },
);

browserTest("a liquid shows as its mesh when that is asked for", async (fixture) => {
  await fixture.simulate(TANK);
  await fixture.goTo(8);
  await fixture.changesPicture("the mesh", async () => {
    await fixture.page.locator("body").press("4");
    await fixture.page.locator('canvas[data-liquids="8:0"]').waitFor();
  });
  await fixture.screenshot("mesh");
  await fixture.changesPicture("another frame", async () => {
    await fixture.goTo(1);
    await fixture.page.locator('canvas[data-liquids="1:0"]').waitFor();
  });
  await fixture.page.locator("body").press("1");
  await fixture.page.locator('canvas[data-liquids=""]').waitFor();
});

browserTest("a batch job can be watched, and neither paused nor edited", async (fixture) => {
  await fixture.open();
  fixture.write("a.yaml", TANK.replace("frames: 16", "frames: 100000"));
  fixture.start("spindrift", "run", "a.yaml", `--server=${fixture.address}`);
  await fixture.page.getByRole("link", { name: /batch/ }).click();
  await fixture.page.getByText("A batch session cannot be edited.").waitFor();
  assert.ok(await fixture.label("gravity y").isDisabled());
  await eventually(async () => assert.ok((await fixture.frame()) > 1));
  await fixture.button("Pause").click();
  const paused = await fixture.frame();
  await eventually(async () => {
    const [, latest] = /(\d+) \/ 100000/.exec(await fixture.label("Sessions").innerText())!;
    assert.ok(Number(latest) > paused + 60);
  });
  await fixture.button("Play").click();
  await eventually(async () => assert.ok((await fixture.frame()) > paused + 60));
});

browserTest("it draws rigid bodies as their shapes", async (fixture) => {
  await fixture.simulate(`frames: 12
objects:
  - {name: crates, shape: {box: {min: [0, 0, 0], max: [0.3, 0.2, 0.2]}}, rigid: {}, copies: {count: [2, 3, 1], step: [0.35, 0.25, 0]}}
  - {name: cone, shape: {cone: {center: [0.3, 1.2, 0.1], radius: 0.15, height: 0.3}}, rigid: {}}
colliders: [{shape: {plane: {}}}]
`);
  await fixture.screenshot("rigid-bodies");
  await fixture.changesPicture("the bodies fall", () => fixture.goTo(1));
});
