import assert from "node:assert/strict";
import { test } from "node:test";
import { ApiError, retryOnConflict } from "../src/api/http";

for (const [name, codes, expected] of [
  ["succeeds at once", [], { tries: 1, outcome: "done" }],
  ["succeeds on the last try", [409, 409, 409, 409], { tries: 5, outcome: "done" }],
  ["always conflicts", Array(9).fill(409), { tries: 5, outcome: 409 }],
  ["is refused after a conflict", [409, 403], { tries: 2, outcome: 403 }],
]) {
  test(`retrying a change that ${name}`, async () => {
    let tries = 0;
    const outcome = await retryOnConflict(() => {
      const code = codes[tries++];
      return code ? Promise.reject(new ApiError(code, "no")) : Promise.resolve("done");
    }).catch(({ code }) => code);
    assert.deepEqual({ tries, outcome }, expected);
  });
}
