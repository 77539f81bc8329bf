// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>

struct body {
	double x, y, z, vx, vy, vz, mass;
};

static void advance(struct body *bodies, long count, double dt)
{
	for (long i = 0; i < count; i++) {
		for (long j = i + 1; j < count; j++) {
			double dx = bodies[i].x - bodies[j].x;
			double dy = bodies[i].y - bodies[j].y;
			double dz = bodies[i].z - bodies[j].z;
			double squared = dx * dx + dy * dy + dz * dz + 0.01;
			double pull = dt / (squared * sqrt(squared));
			double on_i = bodies[j].mass * pull, on_j = bodies[i].mass * pull;

			bodies[i].vx -= dx * on_i;
			bodies[i].vy -= dy * on_i;
			bodies[i].vz -= dz * on_i;
			bodies[j].vx += dx * on_j;
			bodies[j].vy += dy * on_j;
			bodies[j].vz += dz * on_j;
		}
	}
	for (long i = 0; i < count; i++) {
		bodies[i].x += dt * bodies[i].vx;
		bodies[i].y += dt * bodies[i].vy;
		bodies[i].z += dt * bodies[i].vz;
	}
}

int main(void)
{
	struct body bodies[16];

	for (int i = 0; i < 16; i++)
		bodies[i] = (struct body){ i, i * 7 % 5, i % 3, 0, 0.1 * i, 0, 1.0 + i };
	for (long step = 0; step < 400000; step++)
		advance(bodies, 16, 0.0001);
	printf("%.6f %.6f\n", bodies[0].x, bodies[15].vy);
	return 0;
}
