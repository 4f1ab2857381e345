import { bytesToHex } from "@noble/hashes/utils.js";
import { sql } from "../store/sql.ts";
import type { Connection, Reader, Transaction } from "../store/transaction.ts";

/** The key of this body's own row in `bodies`. */
export const THIS_BODY = 1;

/** Ed25519: the raw public key, and the private one as PKCS #8. */
export interface KeyPair {
  publicKey: Uint8Array;
  privateKey: Uint8Array;
}

const selectId = sql<[], { id: string }>(`SELECT id FROM bodies WHERE key = ${THIS_BODY}`);
const selectPrivateKey = sql<[], { privateKey: Uint8Array }>("SELECT private_key AS privateKey FROM body_secrets");
const insertSelf = sql<[id: string]>(`INSERT OR IGNORE INTO bodies VALUES (${THIS_BODY}, ?, 0)`);
const insertSecret = sql<[privateKey: Uint8Array]>(`INSERT OR IGNORE INTO body_secrets VALUES (${THIS_BODY}, ?)`);
const selectKey = sql<[id: string], { key: number }>("SELECT key FROM bodies WHERE id = ?");
const insertOther = sql<[id: string], { key: number }>(
  "INSERT INTO bodies (id, renewed_at) VALUES (?, 0) RETURNING key",
);

export function hasIdentity(reader: Reader): boolean {
  return reader.use(selectId).get() !== undefined;
}

/** Of processes that race to make a body, the first gives it its key. */
export function storeIdentity(transaction: Transaction, { publicKey, privateKey }: KeyPair): void {
  transaction.use(insertSelf).get(bytesToHex(publicKey));
  transaction.use(insertSecret).get(privateKey);
}

function loadBodyId(connection: Connection): string {
  return (connection.use(selectId).get() as { id: string }).id;
}

/** The public key, in hex. */
export function readBodyId(connection: Connection): string {
  return connection.agenda.recall(loadBodyId, connection);
}

export function readPrivateKey(reader: Reader): Uint8Array {
  return (reader.use(selectPrivateKey).get() as { privateKey: Uint8Array }).privateKey;
}

export function keyOfBody(transaction: Transaction, id: string): number {
  return (transaction.use(selectKey).get(id) ?? (transaction.use(insertOther).get(id) as { key: number })).key;
}
