import { start } from "./page";

start("databases", (value) => {
  // Indexes and free space about double the rows' own size.
  const bytes = 2 * Number(value("rows")) * Number(value("bytes"));
  return `apiVersion: databases.example.com/v1
kind: Database
metadata:
  name: ${JSON.stringify(value("name"))}
spec:
  version: "17"
  sizeGiB: ${Math.max(1, Math.ceil(bytes / 2 ** 30))}`;
});
