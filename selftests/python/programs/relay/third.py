# SPDX-License-Identifier: MIT
"""It declares nothing: the dtype comes from the channel's type."""

import klosure
import numpy

with klosure.open("relay", mode="join") as run:
    quote = run.lookup("to_python").recv().edit()
    fields = numpy.asarray(quote)
    fields["name"][quote.hops] = ord("P")
    fields["sides"]["open"] ^= True
    del fields
    quote.hops += 1
    quote.at *= 1000
    run.lookup("to_script").send(quote)
