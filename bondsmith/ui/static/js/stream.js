// Hears of changes. A browser allows six connections to a server, so all tabs share one stream.
const RETRY = 1000;
const SILENCE = 40_000; // the server speaks every 15 s

export function listen(hear) {
  const tabs = new BroadcastChannel("stream");
  let state = null; // known only to the tab that has the stream

  function tell(news) {
    state = news.state;
    hear(news);
    tabs.postMessage(news);
  }

  tabs.onmessage = ({ data }) => (data === "hello" ? state && tabs.postMessage({ state }) : hear(data));
  tabs.postMessage("hello");
  navigator.locks.request("stream", async () => {
    for (;;) {
      await stream(tell);
      tell({ state: await cause() });
      await new Promise((resolve) => setTimeout(resolve, RETRY));
    }
  });
}

// Resolves when the stream drops.
function stream(tell) {
  return new Promise((resolve) => {
    const source = new EventSource("/api/changes");
    let watchdog = setTimeout(drop, SILENCE);

    function drop() {
      clearTimeout(watchdog);
      source.close();
      resolve();
    }

    source.onerror = drop;
    source.addEventListener("message", () => tell({ state: "live" }), { once: true });
    source.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(drop, SILENCE);
      tell({ state: "live", change: JSON.parse(data) });
    };
  });
}

// An EventSource does not say why it failed.
async function cause() {
  const reply = await fetch("/static/icon.svg", { signal: AbortSignal.timeout(RETRY) }).catch(() => null);
  return reply?.status === 401 ? "refused" : "dropped";
}
