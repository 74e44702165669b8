// Assembles a complex on a Foldlink server, with nothing of Foldlink's but the files in protos/.
// usage: node assemble.js HOST:PORT OUT_DIR CROSSLINKS STRUCTURE...
// FOLDLINK_TOKEN is the token. FOLDLINK_TLS_CA names the server's authority, if it is a private one.
import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const [address, output, crosslinks, ...structures] = process.argv.slice(2);
const { FOLDLINK_TOKEN, FOLDLINK_TLS_CA, FOLDLINK_PROTOS } = process.env;
const protos = FOLDLINK_PROTOS ?? path.join(import.meta.dirname, "../../../protos");
const { v1 } = grpc.loadPackageDefinition(
  loadSync(["foldlink/v1/job.proto", "foldlink/v1/artifact.proto"], {
    includeDirs: [protos],
    enums: String,
  }),
).foldlink;

const isLocal = /^(unix:|127\.0\.0\.1:|localhost:)/.test(address) && !FOLDLINK_TLS_CA;
const credentials = isLocal
  ? grpc.credentials.createInsecure()
  : grpc.credentials.createSsl(FOLDLINK_TLS_CA ? await readFile(FOLDLINK_TLS_CA) : null);
const options = { "grpc.enable_http_proxy": 0 };
const jobs = new v1.JobService(address, credentials, options);
const artifacts = new v1.ArtifactService(address, credentials, options);
const metadata = new grpc.Metadata();
if (FOLDLINK_TOKEN) metadata.set("authorization", `Bearer ${FOLDLINK_TOKEN}`);
const within = (minutes) => ({ deadline: Date.now() + minutes * 60_000 });
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

async function upload(file) {
  const bytes = await readFile(file);
  const { name } = await promisify((done) => {
    const call = artifacts.uploadArtifact(metadata, within(10), done);
    for (let start = 0; start < bytes.length; start += 2 ** 20) {
      call.write({ chunk: bytes.subarray(start, start + 2 ** 20) });
    }
    call.end({ sha256: sha256(bytes) });
  })();
  return { filename: path.basename(file), artifact: name };
}

async function download({ path: relative, artifact: { name } }) {
  const target = path.resolve(output, relative);
  if (!target.startsWith(path.resolve(output) + path.sep)) throw new Error(`bad path ${relative}`);
  const parts = await artifacts.downloadArtifact({ name }, metadata, within(10)).toArray();
  const bytes = Buffer.concat(parts.map((part) => part.chunk));
  if (name !== `artifacts/${sha256(bytes)}`) throw new Error(`${relative} arrived damaged`);
  await mkdir(path.dirname(target), { recursive: true });
  await writeFile(target, bytes);
}

const spec = {
  inputs: await Promise.all(structures.map(upload)),
  crosslinks: await upload(crosslinks),
  effort: "EFFORT_FAST",
};
const create = promisify(jobs.createJob.bind(jobs));
let job = await create({ spec, requestId: randomUUID() }, metadata, within(1));
for await (job of jobs.watchJob({ name: job.name }, metadata, within(60))) {
  console.error(job.state, job.stages?.at(-1)?.progress?.activity ?? "");
}
if (!job.result) throw new Error(job.error?.message ?? job.state);
for (const file of job.result.files) await download(file);
console.log(job.result.verdict.join("\n"));
