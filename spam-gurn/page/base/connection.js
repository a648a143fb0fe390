// The socket to the player.

/** @import {Message, Request} from "./protocol.js" */

const RETRY_MS = 1000;

/** The server closes a connection that sends more than 64 KiB at once. */
const LONGEST = 60_000;

/**
 * Connects, and again whenever the connection is lost. Requests made in between are dropped.
 * @param {(message: Message) => void} receive
 * @param {() => void} lost
 * @returns {(request: Request) => void}
 */
export function connect(receive, lost) {
  const open = () => {
    const opened = new WebSocket(`ws://${location.host}${location.pathname}socket`);
    opened.onmessage = (event) => receive(JSON.parse(event.data));
    opened.onclose = () => {
      lost();
      setTimeout(() => (socket = open()), RETRY_MS);
    };
    return opened;
  };
  let socket = open();
  return (request) => {
    const text = JSON.stringify(request);
    if (3 * text.length > LONGEST && new Blob([text]).size > LONGEST) receive({ refusal: "That is too long to send." });
    else if (socket.readyState === WebSocket.OPEN) socket.send(text);
  };
}
