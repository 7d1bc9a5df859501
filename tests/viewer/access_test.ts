import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { browserTest, eventually, TANK } from "./harness";

browserTest(
  "over TLS it asks for a token, and lets only the owner change a take",
  async (fixture) => {
    fixture.write(
      "tokens",
      "secret-token-of-ada ada group=fx\nsecret-token-of-bob bob group=fx\nsecret-token-of-eve eve\n",
    );
    const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert";
    execFileSync("openssl", request.split(" "), { cwd: fixture.folder, stdio: "ignore" });
    const flags = ["--tokens=tokens", "--tls-cert=cert", "--tls-key=key", "--state-dir=state"];
    await fixture.open(...flags);
    assert.match(fixture.url, /^https:/);
    await fixture.type("Token", "wrong");
    await fixture.page.getByText("It does not know that one.").waitFor();
    await fixture.screenshot("sign-in");
    await fixture.type("Token", "secret-token-of-ada");
    await fixture.button("Sign out ada").waitFor();
    await fixture.drop({ "scene.yaml": TANK });
    await fixture.playsToTheEnd();

    // The page and its session survive a restart of the server.
    await fixture.server!.stop("SIGKILL");
    await fixture.startServer(...flags);
    await fixture.page.reload();
    await fixture.isIn("finished");
    await fixture.goTo(9);
    assert.equal(await fixture.button("Delete tank").count(), 1);

    // Signing out closes the session for good, in every tab.
    const tab = await fixture.page.context().newPage();
    await tab.goto(fixture.page.url());
    await tab.getByRole("button", { name: "Sign out ada" }).waitFor();
    await fixture.button("Sign out ada").click();
    for (const page of [fixture.page, tab]) await page.getByLabel("Token").waitFor();
    const form = await fixture.page.getByLabel("Token").elementHandle();
    for (let polls = 0; polls < 3; ++polls) await fixture.page.waitForResponse(/GetServerInfo/);
    assert.ok(await form?.evaluate((input) => input.isConnected), "the form has been replaced");
    await tab.close();

    await fixture.type("Token", "secret-token-of-eve");
    await fixture.page.getByText("There is no such session").waitFor();
    await fixture.button("Sign out eve").click();
    await fixture.type("Token", "secret-token-of-bob");
    await fixture.isIn("finished");
    await fixture.page.getByText("This is ada's session").waitFor();
    await eventually(async () => assert.equal(await fixture.button("Delete tank").count(), 0));
    await fixture.screenshot("another-users-session");
  },
);
