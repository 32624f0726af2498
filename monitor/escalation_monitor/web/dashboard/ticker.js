// A worker, because Chrome lets the timers of a long-hidden page fire only once a minute.

setInterval(() => postMessage(null), 250);
