function account(opening) {
  let total = opening;
  return {
    deposit: (amount) => { total += amount; },
    withdraw: (amount) => {
      if (amount > total) return false;
      total -= amount;
      return true;
    },
    balance: () => total,
  };
}

function withFee(inner, fee) {
  return { deposit: inner.deposit, withdraw: (amount) => inner.withdraw(amount + fee), balance: inner.balance };
}

function main() {
  let seed = 1, refused = 0, held = 0;
  for (let round = 0; round < 20000; round++) {
    const accounts = [];
    for (let i = 0; i < 100; i++) accounts.push(i % 4 === 0 ? withFee(account(500), 2) : account(500));
    for (let step = 0; step < 1000; step++) {
      seed = (seed * 75 + 74) % 65537;
      const amount = seed % 97;
      if (accounts[seed % 100].withdraw(amount)) accounts[step % 100].deposit(amount);
      else refused++;
    }
    for (const a of accounts) held += a.balance();
  }
  console.log(`${refused} ${held}`);
}
main();
