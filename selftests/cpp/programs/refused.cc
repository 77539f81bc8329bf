// SPDX-License-Identifier: MIT
/* Each marked line must be a compile error, and no other. */
#include <klosure.hpp>

struct Point {
	int32_t x, y;
};
KLO_STRUCT(Point, x, y)

struct Short {
	int32_t x, y;
};
KLO_STRUCT(Short, x) /* refused */

struct Place {
	Point corner;
	float heights[2];
};
KLO_STRUCT(Place, corner, heights)

struct Unknown {
	int32_t x;
};

void misuse(klo::cell<double> price, klo::channel<Point> points, klo::map<std::string, bool> flags,
	    klo::function<void(Point)> draw, klo::view<Point> seen, klo::loan<Point> mine)
{
	points.send(Point{ 1, 2 });
	points.send(3);		       /* refused */
	points.send(mine);	       /* refused */
	price.store("dear");	       /* refused */
	price += 1;		       /* refused */
	flags.set(1, true);	       /* refused */
	flags.add("on", 1);	       /* refused */
	draw();			       /* refused */
	seen->x = 1;		       /* refused */
	klo::lock block(flags);	       /* refused */
	klo::type<Unknown>();	       /* refused */
	klo::map<float, bool>::make(); /* refused */
	klo::map<Place, bool>::make(); /* refused */
	klo::map<std::pair<Point, std::string>, Place>::make();
	klo::view<std::string> text;	       /* refused */
	klo::lookup<std::string_view>("name"); /* refused */
	klo::channel<int8_t> other = points;   /* refused */
	points.recv(100);		       /* refused */
}
