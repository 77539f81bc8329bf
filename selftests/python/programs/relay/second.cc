// SPDX-License-Identifier: MIT
/* quote.h is what `klosure header` prints for quote.klo. */
#include <klosure.hpp>

#include "quote.h"

int main()
{
	klo::task task("relay");
	Quote quote = klo::lookup<klo::channel<Quote>>("to_cpp").recv().value();

	quote.name[quote.hops++] = '+';
	quote.sides[1].size += 1;
	quote.price *= 2;
	klo::lookup<klo::channel<Quote>>("to_python").send(quote);
}
