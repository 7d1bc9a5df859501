// Starting sessions, playing them and looking at them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { browserTest, eventually, type Studio, TANK } from "./harness";

async function drag(studio: Studio, button: "left" | "middle" | "right", key?: string) {
  const { mouse, keyboard } = studio.page;
  await mouse.move(300, 150);
  if (key) await keyboard.down(key);
  await mouse.down({ button });
  await mouse.move(340, 190);
  await mouse.up({ button });
  if (key) await keyboard.up(key);
}

browserTest(
  "an example starts as a draft, its frames arrive and the picture changes",
  async (studio) => {
    const { page } = studio;
    await studio.open();
    await page.getByText("No sessions yet.").waitFor();
    await studio.label("Quality").selectOption("3");
    await studio.screenshot("start");
    await page.getByRole("button", { name: /^pour / }).click();
    await studio.playsToTheEnd();
    await page.getByText("Draft: spacing is 0.06, not 0.02").waitFor();
    assert.match(await studio.label("Sessions").innerText(), /pour\s+finished\s+draft\s+60 \/ 60/i);
    assert.equal(await page.getByRole("progressbar").getAttribute("aria-valuenow"), "100");
    await studio.changesPicture("another frame", () => studio.goTo(28));
    await studio.screenshot("draft");

    assert.match(await studio.label("Kernels").innerText(), /dfsph\S+\s+[\d.]+ m?s/);
    assert.match(await studio.label("Particles").innerText(), /^[1-9]\d\d$/);
    await studio.label("Colour by").selectOption("speed");
    await studio
      .label("Bandwidth")
      .getByText(/^[1-9][\d.]* k?B\/s/)
      .waitFor();

    await studio.button("Run as final").click();
    await studio.label("Particles").getByText("16,000").waitFor();
    assert.equal(await page.getByText("Draft: spacing").count(), 0);
    page.once("dialog", (dialog) => dialog.accept());
    await studio.button("Delete pour").last().click();
    await page.getByText("Start a session").waitFor();
    assert.equal(await page.getByRole("progressbar").count(), 1);
  },
);

browserTest("play, pause, step, scrub and loop work by button and by key", async (studio) => {
  const { page } = studio;
  await studio.open();
  await studio.drop({ "scene.yaml": TANK.replace("frames: 16", "frames: 5000") });
  await eventually(async () => assert.ok((await studio.frame()) > 8));
  await studio.button("Pause").click();
  await studio.isIn("paused");
  await studio.button("Newest frame").click();
  const newest = Number(await studio.label("Frame").inputValue());
  const moves: [() => Promise<void>, number][] = [
    [() => studio.button("Step forward").click(), newest + 1],
    [() => page.keyboard.press("ArrowRight"), newest + 2],
    [() => studio.button("Step back").click(), newest + 1],
    [() => page.keyboard.press("ArrowLeft"), newest],
    [() => studio.button("First frame").click(), 1],
    [() => page.keyboard.press("Shift+ArrowRight"), newest + 2],
    [() => page.keyboard.press("Shift+ArrowLeft"), 1],
    // Far past what has been simulated.
    [() => studio.label("Timeline").click(), newest + 2],
  ];
  for (const [move, frame] of moves) {
    await move();
    await studio.shows(frame);
    await studio.isIn("paused");
  }
  await page.keyboard.press("Space");
  await eventually(async () => assert.ok((await studio.frame()) > newest + 4));
  await page.keyboard.press("Space");
  await studio.isIn("paused");

  await studio.drop({ "scene.yaml": TANK });
  await page.locator('[aria-valuemax="16"]').waitFor();
  await studio.playsToTheEnd();
  const { x, y, width } = (await studio.label("Timeline").boundingBox())!;
  await page.mouse.move(x + width - 1, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + width / 3, y + 10, { steps: 4 });
  await page.mouse.up();
  await studio.shows(6);
  await studio.button("Loop").click();
  await studio.button("Play").click();
  await page.waitForFunction(
    () => Number(document.querySelector("[role=slider]")!.ariaValueNow) < 6,
  );
});

browserTest("every display control changes the picture, and the legend follows", async (studio) => {
  const { page } = studio;
  await studio.startServer();
  studio.write("a.yaml", TANK.replace("spacing: 0.03", "spacing: 0.012"));
  const flags = ["--set=frames=4", "--partitions=3", "--view", `--server=${studio.address}`];
  await page.goto(await studio.start("spindrift", "run", "a.yaml", ...flags).line("View it at "));
  await studio.playsToTheEnd();
  await studio.screenshot("liquid");
  assert.match(await studio.label("Legend").innerText(), /object\s+water/);
  for (const style of ["sprites", "spheres"]) {
    await studio.changesPicture(style, () => studio.button(style).click());
    await studio.screenshot(style);
  }
  for (const [name, legend] of Object.entries({
    speed: /speed, m\/s\s+[\d.]+\s+[\d.]+/,
    partition: /partition\s+0\s+1\s+2/,
    density: /density, kg\/m³\s+\d+\s+10\d\d/,
    velocity: /velocity length/,
  })) {
    await studio.changesPicture(name, () => studio.label("Colour by").selectOption(name));
    assert.match(await studio.label("Legend").innerText(), legend);
  }
  await studio.changesPicture("component", () => studio.label("Component").selectOption("y"));
  await studio.changesPicture("budget", () => studio.label("Budget").selectOption("10000"));
  assert.match(await studio.label("Drawn").innerText(), /^10,000/);
  await studio.changesPicture("size", () => studio.label("Size").fill("0.5"));
  await studio.changesPicture("grid", () => studio.label("Grid").click());
  await studio.changesPicture("colliders", () =>
    page.getByRole("checkbox", { name: "Colliders" }).click(),
  );
  for (const key of ["g", "h", "3", "c"]) {
    await studio.changesPicture(key, () => page.keyboard.press(key));
  }
  await page.keyboard.press("?");
  await page.getByRole("dialog").getByText("Frame all").waitFor();
  await studio.screenshot("shortcuts");
});

browserTest("the camera answers to Maya's and Blender's mouse, and frames all", async (studio) => {
  const camera = "camera: {position: [0.5, 1, 2], look_at: [0.2, 0, 0]}\n";
  await studio.simulate(camera + TANK.replace("frames: 16", "frames: 2"));
  await studio.button("spheres").click();
  const named = await studio.picture();
  await studio.changesPicture("frame all", () => studio.page.keyboard.press("f"));
  const framed = await studio.picture();
  // Framing keeps the direction of view, so it undoes a pan or a zoom, and not an orbit.
  const framesBack = async () => {
    await studio.button("Frame all").click();
    return framed.equals(await studio.picture());
  };
  await studio.page.mouse.move(300, 150);
  await studio.changesPicture("wheel", () => studio.page.mouse.wheel(0, 300));
  assert.ok(await framesBack());
  for (const [button, key] of [
    ["right"],
    ["middle", "Alt"],
    ["middle", "Shift"],
    ["right", "Alt"],
    ["middle", "Control"],
  ] as const) {
    // prettier-ignore
    await studio.changesPicture(`${key} ${button}`, () => drag(studio, button, key));
    assert.ok(await framesBack(), `${key} ${button} turned the view`);
  }
  for (const [button, key] of [["left"], ["left", "Alt"], ["middle"]] as const) {
    await drag(studio, button, key);
    assert.ok(!(await framesBack()), `${key} ${button} did not turn the view`);
    await studio.button("Scene's camera").click();
    assert.ok(named.equals(await studio.picture()));
  }
});

browserTest(
  "a dropped folder finds its meshes, and one that is missing is named",
  async (studio) => {
    const scene = TANK.replace(/sphere: .*/, "mesh: {file: ../geo/ring.obj}}}");
    await studio.open();
    await studio.drop({ "alone.yaml": scene });
    await studio.page.getByText(/alone\.yaml:8:\d+: .*ring\.obj is not among the files/).waitFor();
    await studio.drop({ "ring.obj": readFileSync("examples/ring.obj") });
    await studio.playsToTheEnd();
    await studio.drop({
      "shot/scenes/a.yaml": scene,
      "shot/scenes/b.yaml": TANK,
      "shot/geo/ring.obj": readFileSync("examples/ring.obj"),
    });
    await studio.page.getByRole("button", { name: "shot/scenes/a.yaml" }).click();
    await studio.playsToTheEnd();
    const batch = studio.hashesOf(`${studio.folder}/dropped/shot/scenes/a.yaml`);
    assert.equal(await studio.label("Hash").innerText(), batch.at(-1));
  },
);

browserTest(
  "plain particles show beside a liquid, by their attributes, under a live field",
  async (studio) => {
    const effects = `attributes: [{name: heat, update: exp(-age)}]
emitters: [{into: dust, point: {position: [0.7, 0.4, 0.15]}, rate: 500, speed: 1}]
fields: [{name: wind, air: {velocity: [2, 0, 0]}, objects: dust}]
`;
    await studio.simulate(
      effects + TANK.replace("objects:", "objects:\n  - {name: dust, particles: {}}"),
    );
    await studio.screenshot("effects");
    await studio.changesPicture("heat", () => studio.label("Colour by").selectOption("heat"));
    assert.match(await studio.label("Legend").innerText(), /heat\s+0\.\d+\s+1/);
    const before = await studio.label("Hash").innerText();
    await studio.goTo(4);
    await studio.type("wind magnitude", 9);
    await studio.label("Take").getByText("wind.magnitude").waitFor();
    await studio.isIn("finished");
    await studio.goTo(16);
    assert.notEqual(await studio.label("Hash").innerText(), before);
  },
);

browserTest("a dropped sequence deforms on screen, and instances turn", async (studio) => {
  const card = (y: number) => `v 0 0 0\nv 1 0 0\nv 1 ${y} 0\nv 0 ${y} 0\nf 1 2 3 4\n`;
  await studio.simulate(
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
  await studio.page.locator('canvas[data-forms^="0:"]').waitFor();
  await studio.screenshot("forms");
  await studio.goTo(1);
  await studio.page.locator('canvas[data-forms=""]').waitFor();
  await studio.changesPicture("no colliders", () => studio.page.locator("body").press("h"));
  await studio.changesPicture("the brick's turn", () => studio.goTo(2));
});

browserTest("cloth, strands and bodies show as surfaces, or as their particles", async (studio) => {
  await studio.simulate(`frames: 8
spacing: 0.04
objects:
  - {name: sheet, shape: {sheet: {origin: [-0.4, 0.3, -0.4], u: [0.8, 0, 0], v: [0, 0, 0.8]}}, cloth: {}}
  - {name: box, shape: {box: {min: [-0.1, 0, -0.1], max: [0.1, 0.2, 0.1]}}, shape_matched: {}}
  - {name: rope, shape: {line: {from: [-0.5, 0.4, 0], to: [0.5, 0.4, 0]}}, rope: {}}
colliders: [{shape: {plane: {}}}]
`);
  await studio.page.locator('canvas[data-surfaces="8:0"]').waitFor();
  await studio.screenshot("surfaces");
  await studio.changesPicture("another frame", async () => {
    await studio.goTo(1);
    await studio.page.locator('canvas[data-surfaces="1:0"]').waitFor();
  });
  await studio.changesPicture("spheres", () => studio.page.locator("body").press("2"));
});

browserTest("a liquid shows as its mesh when that is asked for", async (studio) => {
  await studio.simulate(TANK);
  await studio.goTo(8);
  await studio.changesPicture("the mesh", async () => {
    await studio.page.locator("body").press("4");
    await studio.page.locator('canvas[data-liquids="8:0"]').waitFor();
  });
  await studio.screenshot("mesh");
  await studio.changesPicture("another frame", async () => {
    await studio.goTo(1);
    await studio.page.locator('canvas[data-liquids="1:0"]').waitFor();
  });
  await studio.page.locator("body").press("1");
  await studio.page.locator('canvas[data-liquids=""]').waitFor();
});

browserTest("a batch job can be watched, and neither paused nor edited", async (studio) => {
  await studio.open();
  studio.write("a.yaml", TANK.replace("frames: 16", "frames: 100000"));
  studio.start("spindrift", "run", "a.yaml", `--server=${studio.address}`);
  await studio.page.getByRole("link", { name: /batch/ }).click();
  await studio.page.getByText("A batch session cannot be edited.").waitFor();
  assert.ok(await studio.label("gravity y").isDisabled());
  await eventually(async () => assert.ok((await studio.frame()) > 1));
  await studio.button("Pause").click();
  const paused = await studio.frame();
  await eventually(async () => {
    const [, latest] = /(\d+) \/ 100000/.exec(await studio.label("Sessions").innerText())!;
    assert.ok(Number(latest) > paused + 60);
  });
  await studio.button("Play").click();
  await eventually(async () => assert.ok((await studio.frame()) > paused + 60));
});

browserTest("it draws rigid bodies as their shapes", async (studio) => {
  await studio.simulate(`frames: 12
objects:
  - {name: crates, shape: {box: {min: [0, 0, 0], max: [0.3, 0.2, 0.2]}}, rigid: {}, copies: {count: [2, 3, 1], step: [0.35, 0.25, 0]}}
  - {name: cone, shape: {cone: {center: [0.3, 1.2, 0.1], radius: 0.15, height: 0.3}}, rigid: {}}
colliders: [{shape: {plane: {}}}]
`);
  await studio.screenshot("rigid-bodies");
  await studio.changesPicture("the bodies fall", () => studio.goTo(1));
});
