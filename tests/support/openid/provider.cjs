// oidc-provider, with one client. Its people are in a JSON file, which a test changes. Anyone can sign in as any of them.
const { readFileSync } = require("node:fs");
const { text } = require("node:stream/consumers");
const [modules, file] = process.argv.slice(2), port = Number(process.env.PORT);
const read = () => JSON.parse(readFileSync(file));

import(`${modules}/oidc-provider/lib/index.js`).then(({ default: Provider }) => {
  const provider = new Provider(`http://127.0.0.1:${port}`, {
    clients: [{ grant_types: ["authorization_code", "refresh_token"], ...read().client }],
    claims: { email: ["email"], groups: ["groups"] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => read().people[sub] && { accountId: sub, claims: () => ({ sub, ...read().people[sub] }) },
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    pkce: { required: () => true },
  });
  provider.use(async (context, next) => {
    if (!context.path.startsWith("/interaction/")) return next();
    context.body = '<form method="post"><input name="user"><button>Go on</button></form>';
    if (context.method === "GET") return;
    const accountId = new URLSearchParams(await text(context.req)).get("user");
    const { params } = await provider.interactionDetails(context.req, context.res);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    context.redirect(await provider.interactionResult(context.req, context.res, result));
  });
  provider.listen(port, "127.0.0.1");
});
