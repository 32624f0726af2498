// The websocket: signs in, notices silence, reconnects, and pairs commands with their results.

const SILENCE_MS = 3500;
const CONNECT_MS = 8000;
const RETRY_MS = 1000;
const WRONG_TOKEN = 4401;
const UPLOAD_BUFFER_BYTES = 1 << 19;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class Link {
  token = null;
  onMessage;
  onLost;
  onLocked;
  #socket;
  #deadline = Infinity; // With a socket, when to give it up. Without one, when to try again.
  #pending = new Map();
  #lastRef = 0;

  connect() {
    this.#drop();
    const address = new URL("ws", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    this.#socket = new WebSocket(address);
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = ({ code }) => (code === WRONG_TOKEN ? this.#lock() : this.#lose());
    this.#deadline = performance.now() + CONNECT_MS;
  }

  // To be called several times a second. A pulled cable closes nothing, so silence counts as loss.
  tick() {
    if (performance.now() < this.#deadline) return;
    if (this.#socket) this.#lose();
    else this.connect();
  }

  // Resolves with the command's result, or rejects with the reason why it was not carried out.
  command(type, fields = {}, onProgress = null) {
    return new Promise((resolve, reject) => {
      if (this.#socket?.readyState !== WebSocket.OPEN) {
        throw new Error("there is no contact with the monitor");
      }
      const ref = ++this.#lastRef;
      this.#pending.set(ref, { resolve, reject, onProgress });
      this.#socket.send(JSON.stringify({ type, ref, ...fields }));
    });
  }

  // A command that is followed by a file's bytes.
  async upload(type, fields, bytes, chunkBytes, onProgress) {
    const result = this.command(type, fields, onProgress);
    const ref = this.#lastRef;
    result.catch(() => {}); // An early refusal is reported when it is returned, below.
    for (let sent = 0; sent < bytes.length && this.#pending.has(ref);) {
      // A short buffer lets an acknowledgement through in the meantime.
      if (this.#socket.bufferedAmount > UPLOAD_BUFFER_BYTES) await sleep(10);
      else this.#socket.send(bytes.subarray(sent, (sent += chunkBytes)));
    }
    return result;
  }

  #receive(message) {
    this.#deadline = performance.now() + SILENCE_MS;
    const waiting = this.#pending.get(message.ref);
    if (message.type === "locked") {
      if (this.token) this.#socket.send(JSON.stringify({ type: "auth", token: this.token }));
      else this.#lock();
    } else if (message.type === "result") {
      this.#pending.delete(message.ref);
      if (message.ok) waiting?.resolve(message);
      else waiting?.reject(new Error(message.error));
    } else if (waiting) {
      waiting.onProgress?.(message);
    } else {
      this.onMessage(message);
    }
  }

  #lose() {
    this.#drop();
    this.#deadline = performance.now() + RETRY_MS * (0.5 + Math.random());
    this.onLost();
  }

  #lock() {
    this.#drop();
    this.onLocked({ refused: this.token !== null });
  }

  #drop() {
    this.#deadline = Infinity;
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
    const error = new Error("contact was lost before the monitor answered");
    this.#pending.forEach(({ reject }) => reject(error));
    this.#pending.clear();
  }
}

export const link = new Link();
