// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>

#define SPHERES 24

struct vec {
	double x, y, z;
};

struct sphere {
	struct vec centre;
	double radius, shine;
};

struct hit {
	double distance;
	long index;
};

static struct vec add(struct vec a, struct vec b)
{
	return (struct vec){ a.x + b.x, a.y + b.y, a.z + b.z };
}

static struct vec sub(struct vec a, struct vec b)
{
	return (struct vec){ a.x - b.x, a.y - b.y, a.z - b.z };
}

static struct vec scale(struct vec a, double k)
{
	return (struct vec){ a.x * k, a.y * k, a.z * k };
}

static double dot(struct vec a, struct vec b)
{
	return a.x * b.x + a.y * b.y + a.z * b.z;
}

static struct vec unit(struct vec a)
{
	return scale(a, 1 / sqrt(dot(a, a)));
}

/* The index is negative if the ray meets nothing. */
static struct hit nearest(const struct sphere *scene, struct vec origin, struct vec direction)
{
	struct hit best = { 0, -1 };

	for (long i = 0; i < SPHERES; i++) {
		struct vec offset = sub(scene[i].centre, origin);
		double along = dot(offset, direction), distance;
		double inside =
			scene[i].radius * scene[i].radius - dot(offset, offset) + along * along;

		if (inside < 0)
			continue;
		distance = along - sqrt(inside);
		if (distance > 0.0001 && (best.index < 0 || distance < best.distance))
			best = (struct hit){ distance, i };
	}
	return best;
}

static double trace(const struct sphere *scene, struct vec light, struct vec origin,
		    struct vec direction, long bounces)
{
	struct hit hit = nearest(scene, origin, direction);
	struct vec point, normal, reflected;
	double brightness;

	if (hit.index < 0)
		return 0.1;
	point = add(origin, scale(direction, hit.distance));
	normal = unit(sub(point, scene[hit.index].centre));
	brightness = dot(normal, light);
	if (brightness < 0 || nearest(scene, point, light).index >= 0)
		brightness = 0;
	if (!bounces)
		return brightness;
	reflected = sub(direction, scale(normal, 2 * dot(direction, normal)));
	return brightness +
	       scene[hit.index].shine * trace(scene, light, point, reflected, bounces - 1);
}

int main(void)
{
	struct vec light = unit((struct vec){ 1, 2, -2 }), eye = { 0, 0, 0 };
	struct sphere scene[SPHERES];
	long size = 1400;
	double total = 0;

	for (long i = 0; i < SPHERES; i++) {
		long row = i / 6;
		struct vec centre = { i % 6 - 2.5, row - 1.5, 5 + i * 7 % 3 };

		scene[i] = (struct sphere){ centre, 0.4 + 0.05 * (i % 4), 0.2 * (i % 5) };
	}
	for (long y = 0; y < size; y++) {
		for (long x = 0; x < size; x++) {
			struct vec pixel = { (double)x / size - 0.5, (double)y / size - 0.5, 1 };

			total += trace(scene, light, eye, unit(pixel), 3);
		}
	}
	printf("%.3f\n", total);
	return 0;
}
