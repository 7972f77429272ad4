// A key-value cache in IndexedDB. Results are not stored in the workflow, because ComfyUI embeds
// the workflow in every saved PNG, which would then contain the previous photo's thumbnail.

// The names of the store and of the timestamp field are part of the persisted schema.
const [DATABASE_NAME, STORE_NAME, TIMESTAMP_FIELD] = ["emokgedit", "shown", "at"];
const MAX_RECORD_COUNT = 240; // bounds disk use; a result takes 3 records, and a job takes 1

let databasePromise;

const awaitRequest = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function openStore(mode) {
  if (!databasePromise) {
    const request = indexedDB.open(DATABASE_NAME, 1);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE_NAME).createIndex(TIMESTAMP_FIELD, TIMESTAMP_FIELD);
    databasePromise = awaitRequest(request);
  }
  return (await databasePromise).transaction(STORE_NAME, mode).objectStore(STORE_NAME);
}

/** Stores `value` under each of `keys`, then evicts the oldest records beyond `MAX_RECORD_COUNT`. */
export async function writeRecords(keys, value) {
  const store = await openStore("readwrite");
  const record = { value, [TIMESTAMP_FIELD]: Date.now() };
  for (const key of keys) store.put(record, key);
  const keysOldestFirst = await awaitRequest(store.index(TIMESTAMP_FIELD).getAllKeys());
  for (const key of keysOldestFirst.slice(0, -MAX_RECORD_COUNT)) store.delete(key);
}

/** Resolves to the `{ value, timestamp }` stored under `key`, or to undefined. */
export async function readRecord(key) {
  const record = await awaitRequest((await openStore("readonly")).get(key));
  return record && { value: record.value, timestamp: record[TIMESTAMP_FIELD] };
}
