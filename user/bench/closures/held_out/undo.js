function history() {
  const done = [];
  let undone = [];
  return {
    perform: (edit) => {
      edit.apply();
      done.push(edit);
      if (undone.length) undone = [];
    },
    undo: () => {
      const edit = done.pop();
      if (edit) { edit.revert(); undone.push(edit); }
    },
    redo: () => {
      const edit = undone.pop();
      if (edit) { edit.apply(); done.push(edit); }
    },
  };
}

function group(edits) {
  return {
    apply: () => { for (const edit of edits) edit.apply(); },
    revert: () => { for (let i = edits.length - 1; i >= 0; i--) edits[i].revert(); },
  };
}

const levels = new Array(64).fill(0);

function adjust(channel, change) {
  let before = 0;
  return {
    apply: () => {
      before = levels[channel];
      levels[channel] = change(before);
    },
    revert: () => { levels[channel] = before; },
  };
}

let seed = 1, checksum = 0;
for (let song = 0; song < 2000; song++) {
  const desk = history();
  for (let step = 0; step < 500; step++) {
    seed = (seed * 48271) % 2147483647;
    const channel = (seed >> 4) % 60, amount = (seed >> 10) % 100, action = seed % 10;
    if (action < 2) desk.perform(adjust(channel, () => amount));
    else if (action < 4) desk.perform(adjust(channel, (level) => Math.min(level + amount, 1000)));
    else if (action < 5)
      desk.perform(group([0, 1, 2, 3].map((i) => adjust(channel + i, (level) => Math.floor((level * amount) / 100)))));
    else if (action < 8) desk.undo();
    else desk.redo();
  }
  checksum = (checksum * 31 + levels.reduce((a, b) => a + b)) % 1000000007;
}
console.log(`${checksum}`);
