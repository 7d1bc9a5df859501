import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { browserTest, eventually, TANK } from "./harness";

browserTest(
  "over TLS it asks for a token, and lets only the owner change a take",
  async (studio) => {
    studio.write(
      "tokens",
      "secret-token-of-ada ada group=fx\nsecret-token-of-bob bob group=fx\nsecret-token-of-eve eve\n",
    );
    const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert";
    execFileSync("openssl", request.split(" "), { cwd: studio.folder, stdio: "ignore" });
    const flags = ["--tokens=tokens", "--tls-cert=cert", "--tls-key=key", "--state-dir=state"];
    await studio.open(...flags);
    assert.match(studio.url, /^https:/);
    await studio.type("Token", "wrong");
    await studio.page.getByText("It does not know that one.").waitFor();
    await studio.screenshot("sign-in");
    await studio.type("Token", "secret-token-of-ada");
    await studio.button("Sign out ada").waitFor();
    await studio.drop({ "scene.yaml": TANK });
    await studio.playsToTheEnd();

    // The page and its session come through a restart.
    await studio.server!.stop("SIGKILL");
    await studio.startServer(...flags);
    await studio.page.reload();
    await studio.isIn("finished");
    await studio.goTo(9);
    assert.equal(await studio.button("Delete tank").count(), 1);

    // Signing out closes the session for good, in every tab.
    const tab = await studio.page.context().newPage();
    await tab.goto(studio.page.url());
    await tab.getByRole("button", { name: "Sign out ada" }).waitFor();
    await studio.button("Sign out ada").click();
    for (const page of [studio.page, tab]) await page.getByLabel("Token").waitFor();
    const form = await studio.page.getByLabel("Token").elementHandle();
    for (let polls = 0; polls < 3; ++polls) await studio.page.waitForResponse(/GetServerInfo/);
    assert.ok(await form?.evaluate((input) => input.isConnected), "the form has been replaced");
    await tab.close();

    await studio.type("Token", "secret-token-of-eve");
    await studio.page.getByText("There is no such session").waitFor();
    await studio.button("Sign out eve").click();
    await studio.type("Token", "secret-token-of-bob");
    await studio.isIn("finished");
    await studio.page.getByText("This is ada's session").waitFor();
    await eventually(async () => assert.equal(await studio.button("Delete tank").count(), 0));
    await studio.screenshot("another-users-session");
  },
);
