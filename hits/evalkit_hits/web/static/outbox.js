// Talks to the server. A call is tried until it gets through; a vote is dropped only once it is acknowledged.

const TIMEOUT_MS = 15000;
const MOST_AT_ONCE = 200;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const backoff = (failures) => pause(Math.min(5000, 200 * 2 ** failures) * (0.5 + Math.random() / 2));

export class Outbox {
  // `report` is given a sentence while something is wrong, and "" once it has passed.
  constructor(token, reference, report) {
    this.token = token;
    this.key = `evalkit ${location.pathname}${location.search} ${reference}`;
    this.report = report;
    this.sending = null;
    this.votes = this.remembered();
    this.flush();
  }

  // Storage only spares a worker from answering again after a reload, so it may well be blocked.
  remembered() {
    try { return JSON.parse(sessionStorage.getItem(this.key)) ?? []; } catch { return []; }
  }

  remember() {
    try { sessionStorage.setItem(this.key, JSON.stringify(this.votes)); } catch { /* blocked */ }
  }

  async call(route, body) {
    for (let failures = 0; ; failures++) {
      let why = "The connection is down. Your answers are kept and will be sent, so keep this page open.";
      try {
        const reply = await fetch(`/api/${route}`, {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify({ token: this.token, ...body }),
          signal: AbortSignal.timeout(TIMEOUT_MS),
          keepalive: true,
        });
        const content = await reply.json();
        if (reply.ok || reply.status === 409) {
          if (failures) this.report("");
          return content;
        }
        why = content.error ?? why;
      } catch { /* no reply, or not ours */ }
      if (failures > 0) this.report(why);
      await backoff(failures + 1);
    }
  }

  add(vote) {
    if (!this.token) return;
    this.votes.push(vote);
    this.remember();
    this.flush();
  }

  // Resolves when every vote is stored. A refused vote has an earlier answer standing in its place.
  flush() {
    if (this.votes.length) this.sending ??= this.send();
    return this.sending;
  }

  async send() {
    while (this.votes.length) {
      const votes = this.votes.slice(0, MOST_AT_ONCE);
      await this.call("vote", { votes });
      this.votes.splice(0, votes.length);
      this.remember();
    }
    this.sending = null;
  }
}
