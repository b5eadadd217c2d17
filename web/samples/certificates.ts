import { start } from "./page";

start("certificates", (value) => {
  const hosts = value("hosts")
    .split(/[\s,]+/)
    .filter(Boolean);
  return `apiVersion: certificates.example.com/v1
kind: Certificate
metadata:
  name: ${JSON.stringify(hosts[0]?.replace("*", "any") ?? "example")}
spec:
  dnsNames: ${JSON.stringify(hosts)}`;
});
