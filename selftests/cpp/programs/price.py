# SPDX-License-Identifier: MIT
"""Gives a price to the order that the manual's route.cpp has passed on."""

import klosure

TYPE = "struct Order { id: u64, symbol: [u8; 8], qty: i32, price: float } chan<Order>"

with klosure.open("desk") as run:
    order = run.channel("checked", TYPE, 1).recv()
    run.channel("priced", TYPE, 1).send((order.id, order.symbol, order.qty, 99.5))
