// `localStorage` with an in-memory copy. The app shares the storage, and may clear it or fill its quota.

export const STORAGE_PREFIX = "portzero:";

/** @type {Map<string, string>} */
const cachedItems = new Map();
/** Keys whose last write failed. @type {Set<string>} */
const unsavedKeys = new Set();

/**
 * Returns the value of `key`, and writes it back if the app has removed it.
 * @param {string} key
 */
export function readItem(key) {
  const cached = cachedItems.get(key);
  if (unsavedKeys.has(key)) return cached;
  try {
    const stored = localStorage.getItem(STORAGE_PREFIX + key);
    if (stored !== null) cachedItems.set(key, stored);
    else if (cached !== undefined) writeItem(key, cached);
    return stored ?? cached;
  } catch {
    return cached;
  }
}

/**
 * Returns undefined if `key` is absent or its value is not JSON.
 * @param {string} key
 */
export function readJson(key) {
  try {
    return JSON.parse(readItem(key) ?? "");
  } catch {
    return undefined;
  }
}

/**
 * @param {string} key
 * @param {string} value
 */
export function writeItem(key, value) {
  cachedItems.set(key, value);
  try {
    localStorage.setItem(STORAGE_PREFIX + key, value);
    unsavedKeys.delete(key);
  } catch {
    unsavedKeys.add(key);
  }
}

/** Writes back every item that the app has removed. */
export function restoreRemovedItems() {
  for (const key of cachedItems.keys()) readItem(key);
}

/** @param {string} key A key that `listKeys` found in `localStorage`. */
export function removeItem(key) {
  cachedItems.delete(key);
  localStorage.removeItem(STORAGE_PREFIX + key);
}

/** @param {string} key */
export function isInMemoryOnly(key) {
  return unsavedKeys.has(key);
}

/** @param {string} prefix */
export function listKeys(prefix) {
  const keys = new Set(cachedItems.keys());
  try {
    for (const key of Object.keys(localStorage)) {
      if (key.startsWith(STORAGE_PREFIX)) keys.add(key.slice(STORAGE_PREFIX.length));
    }
  } catch {
    // Storage is disabled, so the in-memory keys are all that exist.
  }
  return [...keys].filter((key) => key.startsWith(prefix)).sort();
}
