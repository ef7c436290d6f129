// A list that outlives a reload of its tab. In "localStorage", other tabs have it too.
// That is only a convenience, so storage may well be blocked.

export class KeptList {
  constructor(name, reference, storage = "sessionStorage") {
    this.storage = storage;
    this.key = `${name} ${location.pathname}${location.search} ${reference}`;
    this.read();
  }

  read() {
    try {
      this.items = JSON.parse(window[this.storage].getItem(this.key)) ?? [];
    } catch {
      this.items = [];
    }
  }

  set(items) {
    this.items = items;
    try {
      if (items.length) window[this.storage].setItem(this.key, JSON.stringify(items));
      else window[this.storage].removeItem(this.key);
    } catch { /* blocked */ }
  }

  add(item) {
    this.set([...this.items, item]);
  }
}
