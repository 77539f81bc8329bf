function vend({ credit, stock, takings }, { type, amount }) {
  switch (type) {
    case 'coin': return { credit: credit + amount, stock, takings };
    case 'choose': return { credit: credit - amount, stock: stock - 1, takings: takings + amount };
    case 'refund': return { credit: 0, stock, takings };
    default: return { credit, stock: stock + amount, takings };
  }
}

function store(reduce, layers) {
  let current = { credit: 0, stock: 0, takings: 0 };
  const subscribers = [];
  const state = () => current;
  const apply = (action) => {
    current = reduce(current, action);
    for (const subscriber of subscribers) subscriber(current);
  };
  return {
    dispatch: layers.reduce((next, layer) => layer(state, next), apply),
    state,
    subscribe: (subscriber) => { subscribers.push(subscriber); },
  };
}

function onChange(select, changed) {
  let last = 0;
  return (m) => {
    const value = select(m);
    if (value !== last) {
      last = value;
      changed(value);
    }
  };
}

let refused = 0, actions = 0;
const machine = store(vend, [
  (state, next) => (action) => {
    next(action);
    if (state().stock === 0) next({ type: 'restock', amount: 25 });
  },
  (state, next) => (action) => {
    if (action.type === 'choose' && state().credit < action.amount) refused++; else next(action);
  },
  (state, next) => (action) => {
    actions++;
    next(action);
  },
]);

let lowStock = 0, shown = 0;
machine.subscribe(onChange((m) => m.stock, (stock) => { if (stock < 3) lowStock++; }));
machine.subscribe(onChange((m) => m.credit, (credit) => { shown = (shown + credit) % 1000003; }));

let seed = 23;
for (let i = 0; i < 3600000; i++) {
  seed = seed * 75 % 65537;
  const kind = seed % 10;
  machine.dispatch(kind < 6 ? { type: 'coin', amount: 10 + 10 * kind }
    : kind < 9 ? { type: 'choose', amount: 50 + seed % 70 } : { type: 'refund', amount: 0 });
}
console.log(`${machine.state().takings} ${actions} ${refused} ${lowStock} ${shown}`);
