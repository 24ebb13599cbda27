// Runs long searches in short slices, so that the page keeps answering. A task is a generator that yields often.

const SLICE = 8; // milliseconds
const runningTasks = new Map();

/** The element that will show the result is busy until then. A new task for it takes the place of the old. */
function startTask(element, task, done) {
  runningTasks.set(element, task);
  element.setAttribute("aria-busy", "true");
  // Unlike a timer, a message comes at once.
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => {
    const end = performance.now() + SLICE;
    for (let count = 1; runningTasks.get(element) === task; count++) {
      const step = task.next();
      if (step.done) {
        stopTask(element);
        done(step.value);
      } else if (count % 16 === 0 && performance.now() > end) {
        return port2.postMessage(null);
      }
    }
    port1.close();
  };
  port2.postMessage(null);
}

function stopTask(element) {
  runningTasks.delete(element);
  element.removeAttribute("aria-busy");
}
