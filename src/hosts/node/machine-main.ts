// The program of a thread that keeps a body. It ends when its port does.

import { workerData } from "node:worker_threads";
import { Link } from "../../rpc/link.ts";
import { serve } from "../../rpc/server.ts";
import { openMachine } from "./open-machine.ts";

await serve(new Link(workerData), openMachine);
