// Adds to the schema what only the maker of a release knows.
import { readFileSync } from "node:fs";

const { RELEASE_URL, PUBLISHER, REPOSITORY, LOGO_URL } = process.env;
if (RELEASE_URL && !/^(https?|github|gitlab):\/\/[^\s"\\]+$/.test(RELEASE_URL)) {
    console.error("RELEASE_URL must begin with https://, http://, github:// or gitlab://, and hold no space, quote or backslash");
    process.exit(2);
}
const given = Object.entries({ pluginDownloadURL: RELEASE_URL, publisher: PUBLISHER, repository: REPOSITORY, logoUrl: LOGO_URL });
const schema = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify({ ...schema, ...Object.fromEntries(given.filter(([, value]) => value)) }, null, 2));
