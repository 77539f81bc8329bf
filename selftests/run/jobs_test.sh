#!/bin/sh
# SPDX-License-Identifier: MIT
# Jobs and workers through the command: many at once, deaths, and the end of a program.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

export KLOSURE_DEBUG=verify

many_short_tasks() {
	KLOSURE_DEBUG=leaks gives 199990000 eval '
		var tasks: [task<int>] = [];
		for i in 0..20000 { tasks.push(spawn(|| i)); }
		print(tasks.fold(0, |sum, t| sum + await t));'
}

recursive_tasks() {
	KLOSURE_DEBUG=leaks gives "987 987" eval --workers 1 '
		async fn fib(n: int) -> int {
			if n < 2 { return n; }
			let a = fib(n - 1);
			let b = fib(n - 2);
			await a + await b
		}
		fn far(n: int) -> int {
			if n < 2 { return n; }
			let a = submit(|| far(n - 1));
			let b = submit(|| far(n - 2));
			await a + await b
		}
		print(await fib(16), far(16));'
}

blocked_tasks_each_get_a_thread() {
	gives 300 eval '
		let first: chan<int> = chan(1);
		var left = first;
		for i in 0..300 {
			let to = left;
			let from: chan<int> = chan(1);
			spawn(|| to.send(from.recv()! + 1));
			left = from;
		}
		left.send(0);
		print(first.recv()!);'
}

past_the_limit_tasks_wait_or_fail() {
	gives "done" eval 'var tasks: [task<()>] = [];
		for i in 0..1500 { tasks.push(spawn(|| sleep_ms(300))); }
		for t in tasks { await t; }
		print("done");' || return
	start main eval 'let never: chan<int> = chan(1);
		for i in 0..1100 { spawn(|| never.recv()); }'
	eventually grep -q "error\[limit\]: no thread is free" main.err
}

an_awaiting_job_is_not_buried() {
	gives "1 2" eval --workers 1 '
		let gate: chan<int> = chan(1);
		let outer = submit(|| {
			let inner = submit(|| 1);
			let blocked = submit(|| gate.recv()!);
			let one = await inner;
			gate.send(2);
			f"{one} {await blocked}"
		});
		print(await outer);'
}

consumers_leave_a_worker_for_their_producer() {
	KLOSURE_DEBUG=leaks gives 4950 eval --workers 2 '
		let numbers: chan<int> = chan(1);
		let consume = || { var sum = 0; while let n = numbers.recv() { sum += n; } sum };
		let first = submit(consume);
		let second = submit(consume);
		submit(|| { for i in 0..100 { numbers.send(i); } numbers.close(); });
		print(await first + await second);'
}

# The preference expires, so under load any one round may miss.
waiting_jobs_spread_over_the_workers() {
	gives spread eval --workers 4 '
		for round in 0..100 {
			let pids: chan<int> = chan(4);
			let go: chan<int> = chan(1);
			var jobs: [task<int?>] = [];
			var seen: map<int, bool> = map();
			for i in 0..4 { jobs.push(submit(|| { pids.send(pid()); go.recv() })); }
			for i in 0..4 { seen[pids.recv()!] = true; }
			go.close();
			for job in jobs { await job; }
			if seen.len() == 4 { print("spread"); break; }
		}'
}

a_stopped_idle_worker_is_passed_over() {
	start stopped worker r
	stopped=$pid
	gives "$stopped" eval --name r 'print(await submit(|| pid()));' && kill -STOP "$stopped" &&
		gives 2 eval --name r --workers 1 'print(await submit(|| await submit(|| 2)));'
	result=$?
	kill -CONT "$stopped"
	return $result
}

# None of these waits ever ends by itself.
every_wait_lends_the_worker() {
	mkfifo input output
	# shellcheck disable=SC2094 # Holding them open keeps them from ending.
	"$KLOSURE" eval --workers 1 '
		let never: chan<int> = chan(0);
		var held = 0;
		submit(|| never.send(1));
		submit(|| sleep_ms(1000000));
		submit(|| read_line());
		submit(|| { while true { print("a short line"); } });
		submit(|| { var long = "x"; for i in 0..20 { long += long; } print(long); });
		submit(|| await spawn(|| sleep_ms(1000000)));
		submit(|| { lock held { read_line(); } });
		submit(|| { held += 1; });
		eprint(await submit(|| "through"));' 3<>input 4<>output <input >output 2>main.err &
	pid=$!
	eventually grep -qx through main.err
	result=$?
	kill -KILL "$pid"
	return $result
}

cancel_ends_an_await_and_not_its_job() {
	gives "cancelled
inner" eval '
		let gate: chan<int> = chan(1);
		let ready: chan<int> = chan(1);
		let outer = spawn(|| { await spawn(|| { ready.send(1); gate.recv(); print("inner"); }); });
		ready.recv();
		outer.cancel();
		try { await outer; } catch e { print(e.code); }
		gate.send(1);'
}

a_program_waits_for_its_jobs_jobs() {
	KLOSURE_DEBUG=leaks gives last eval --workers 2 '
		fn relay(n: int) {
			if n == 0 { print("last"); } else if n % 2 == 0 { submit(|| relay(n - 1)); }
			else { spawn(|| relay(n - 1)); }
		}
		relay(500);'
}

exit_from_any_task() {
	for start in spawn submit; do
		klo eval --workers 2 "
			submit(|| { while true {} });
			spawn(|| { while true { try { sleep_ms(100000); } catch e {} } });
			$start(|| { try { exit(7); } catch e { print(\"caught\"); } });
			while true {}"
		same "7  " "$status $out $err" || return
	done
}

failures_are_reported_while_the_program_runs() {
	start main eval --workers 1 '
		submit(|| { submit(|| { fail("dropped in a worker"); }); });
		let kept = spawn(|| { fail("kept"); });
		let never: chan<int> = chan(1);
		never.recv();
		await kept;'
	eventually grep -q "error\[failed\]: dropped in a worker" main.err &&
		eventually grep -q "error\[failed\]: kept" main.err && ! is_gone "$pid"
}

a_pin_ends_with_its_job() {
	start main eval --workers 1 'print(await submit(|| { pin_cpu(0); pid() })); sleep_ms(100000);'
	worker=$(line main.out 1) && allowed=$(grep Cpus_allowed: "/proc/$pid/status") &&
		eventually grep -qx "$allowed" "/proc/$worker/status"
}

a_busy_worker_dies() {
	start main eval --workers 1 '
		var n = 0;
		let doomed = submit(|| { lock n { n = 5; print(pid()); while true {} } });
		let queued = submit(|| { n += 1; n });
		try { await doomed; } catch e { print(e.code); }
		print(await queued);'
	kill -KILL "$(line main.out 1)" && reap "$pid" 0 &&
		same "worker_died 1" "$(sed 1d main.out | xargs)"
}

an_idle_worker_dies() {
	start main eval --name r --workers 1 '
		let go: chan<int> = chan(1);
		publish("go", go);
		for round in 0..3 { print(await submit(|| pid())); go.recv(); }'
	for round in 1 2 3; do
		worker=$(line main.out $round) && kill -KILL "$worker" && eventually is_gone "$worker" &&
			gives "" eval --name r 'let go: chan<int> = lookup("go"); go.send(1);' || return
	done
	reap "$pid" 0 && same 3 "$(sort -u main.out | wc -l)" && gives "r: ok" verify r
}

an_unawaited_death_fails_the_program() {
	start main eval --workers 1 'submit(|| { print(pid()); while true {} });'
	kill -KILL "$(line main.out 1)" && reap "$pid" 1 &&
		contains "$(cat main.err)" "error[worker_died]"
}

a_handled_error_is_not_printed() {
	klo eval 'let failing = spawn(|| -> int { fail("early") });
		await spawn(|| sleep_ms(1600));
		print(try { await failing } catch e { 0 });'
	same "0 0 " "$status $out $err"
}

# It is still handled in the end, and so does not fail the program.
an_error_that_leaves_all_waiting_is_printed() {
	start main eval --workers 1 'let gone = departures();
		let worker = await submit(|| pid());
		let failing = spawn(|| { fail("early"); });
		print(worker);
		let first = gone.recv()!;
		print(first.pid == worker && first.killed);
		try { await failing; } catch e {}'
	contains "$(line main.err 1)" early && kill -KILL "$(line main.out 1)" && reap "$pid" 0 &&
		same true "$(line main.out 2)"
}

a_job_waits_for_a_worker_and_moves_on() {
	start main eval --name r '
		print("submitted");
		let first = submit(|| { print("started"); while true {} });
		let second = submit(|| pid());
		try { await first; } catch e { print(e.code); }
		print(await second);'
	main=$pid
	line main.out 1 && start one worker r && line one.out 1 && kill -KILL "$pid" &&
		same worker_died "$(line main.out 2)" && start two worker r && reap "$main" 0 &&
		same "$pid" "$(line main.out 3)"
}

a_dead_submitters_jobs_are_cancelled() {
	start worker worker r
	start main eval --name r '
		let busy = submit(|| { print("started"); while true {} });
		let queued = submit(|| print("never"));
		print("submitted");
		await busy;'
	line worker.out 1 && line main.out 1 && kill -KILL "$pid" &&
		gives 42 eval --name r 'print(await submit(|| 42));' &&
		same started "$(cat worker.out)" && gives "r: ok" verify r
}

a_killed_program_takes_its_workers() {
	start main eval --workers 2 '
		for i in 0..2 { submit(|| { print(pid()); while true {} }); }'
	first=$(line main.out 1) && second=$(line main.out 2) && kill -KILL "$pid" &&
		eventually is_gone "$first" && eventually is_gone "$second" && [ ! -e "$KLOSURE_DIR" ]
}

scene "twenty thousand short tasks" many_short_tasks
scene "tasks and jobs that await their own" recursive_tasks
scene "blocked tasks each get a thread" blocked_tasks_each_get_a_thread
scene "past the limit, tasks wait or fail" past_the_limit_tasks_wait_or_fail
scene "an awaiting job is not buried under the next" an_awaiting_job_is_not_buried
scene "consumers leave a worker for their producer" consumers_leave_a_worker_for_their_producer
scene "waiting jobs spread over the workers" waiting_jobs_spread_over_the_workers
scene "a stopped idle worker is passed over" a_stopped_idle_worker_is_passed_over
scene "every kind of wait lends the worker" every_wait_lends_the_worker
scene "a cancel ends an await, and not the awaited task" cancel_ends_an_await_and_not_its_job
scene "a program waits for its jobs' jobs" a_program_waits_for_its_jobs_jobs
scene "exit works from any task" exit_from_any_task
scene "failures are reported while the program runs" failures_are_reported_while_the_program_runs
scene "a pin ends with its job" a_pin_ends_with_its_job
scene "a busy worker dies: its job alone fails, and is undone" a_busy_worker_dies
scene "an idle worker dies: the pool refills" an_idle_worker_dies
scene "an error that is awaited late is not printed" a_handled_error_is_not_printed
scene "an error that leaves every task waiting is printed" an_error_that_leaves_all_waiting_is_printed
scene "an unawaited death fails the program" an_unawaited_death_fails_the_program
scene "a job waits for a worker, and moves on to the next" a_job_waits_for_a_worker_and_moves_on
scene "a dead submitter's jobs are cancelled" a_dead_submitters_jobs_are_cancelled
scene "a killed program takes its workers along" a_killed_program_takes_its_workers
finish
