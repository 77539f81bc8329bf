// SPDX-License-Identifier: MIT
/* Channels, broadcasts and subscriptions. */
#include "core.h"

/* The most messages that one call of the library moves. */
#define BATCH 256

/* A send takes a share, which must not be the one that a Python object goes on using. */
static int64_t own_message(struct seat *seat, struct operand *message)
{
	int64_t status;

	if (!message->lender)
		return 0;
	status = KLO(seat, klo_hold(seat->task, message->lender->share, &message->value));
	if (!status)
		message->maker = seat;
	return status;
}

/* Takes over the share that @message was made with, if it is sent. */
static int64_t send_operand(struct seat *seat, struct value *channel, struct operand *message,
			    const struct timeout *timeout)
{
	const int64_t status = TRY_THEN_WAIT(
		seat, timeout, klo_send(seat->task, channel->share, message->value, wait_ns));

	if (!status)
		message->maker = NULL;
	return status;
}

/* A writable value goes with its only share, so the receiver can edit it with no copy. */
static int64_t send_object(struct seat *seat, struct value *channel, PyObject *object,
			   const struct timeout *timeout)
{
	const bool was_writable = is_value(object) && ((struct value *)object)->is_writable;
	struct value *lender;
	OPERAND(message);
	int64_t status;

	if (from_python(seat, member_type(channel->type, 0), object, &message))
		return RAISED;
	lender = message.lender;
	if (lender && was_writable) {
		lender->is_writable = true;
		lender->state = VALUE_GONE;
		status = send_operand(seat, channel, &message, timeout);
		if (status)
			lender->state = VALUE_HELD;
		return status;
	}
	return own_message(seat, &message) ?: send_operand(seat, channel, &message, timeout);
}

static PyObject *channel_send(struct value *channel, PyObject *const *args, Py_ssize_t count,
			      PyObject *keywords)
{
	static const char *const names[] = { "message", "timeout", NULL };
	SEAT seat = value_enter(channel);
	PyObject *given[2] = { 0 };
	struct timeout timeout;

	if (!seat || arguments_sort(args, count, keywords, names, 1, given) ||
	    timeout_start(&timeout, given[1]))
		return NULL;
	return none_or_raise(seat, send_object(seat, channel, given[0], &timeout));
}

static PyObject *channel_try_send(struct value *channel, PyObject *message)
{
	SEAT seat = value_enter(channel);
	const int64_t status =
		seat ? send_object(seat, channel, message, &(struct timeout){ 0 }) : RAISED;

	return status && status != -EAGAIN ? raise_status(seat, status) : PyBool_FromLong(!status);
}

/* Sends at most BATCH of a tuple's items, from @first on. Gives how many, or an error. */
static int64_t send_batch(struct seat *seat, struct value *channel, PyObject *tuple,
			  Py_ssize_t first)
{
	const Py_ssize_t left = PyTuple_Size(tuple) - first, count = left < BATCH ? left : BATCH;
	const struct timeout forever = { KLO_FOREVER };
	struct operand messages[BATCH];
	struct klo_value values[BATCH];
	int64_t status = 0, read = 0, sent = 0;

	for (; !status && read < count; read++) {
		messages[read] = (struct operand){ 0 };
		status = from_python(seat, member_type(channel->type, 0),
				     PyTuple_GetItem(tuple, first + read), &messages[read]) ?
				 RAISED :
				 own_message(seat, &messages[read]);
		values[read] = messages[read].value;
	}
	while (status >= 0 && sent < count) {
		status = TRY_THEN_WAIT(seat, &forever,
				       klo_send_many(seat->task, channel->share, values + sent,
						     count - sent, wait_ns));
		sent += status > 0 ? status : 0;
	}
	if (status < 0)
		raise_status(seat, status);
	for (int64_t i = 0; i < read; i++) {
		if (i < sent)
			messages[i].maker = NULL;
		operand_end(&messages[i]);
	}
	return status < 0 ? RAISED : sent;
}

static PyObject *channel_send_many(struct value *channel, PyObject *messages)
{
	OWNED tuple = PySequence_Tuple(messages);
	SEAT seat = tuple ? value_enter(channel) : NULL;

	if (!seat)
		return NULL;
	for (Py_ssize_t sent = 0; sent < PyTuple_Size(tuple);) {
		const int64_t status = send_batch(seat, channel, tuple, sent);

		if (status < 0)
			return NULL;
		sent += status;
	}
	Py_RETURN_NONE;
}

static int64_t receive(struct seat *seat, struct value *source, const struct timeout *timeout,
		       struct klo_value *message)
{
	return TRY_THEN_WAIT(seat, timeout, klo_recv(seat->task, source->share, message, wait_ns));
}

static PyObject *channel_recv(struct value *source, PyObject *const *args, Py_ssize_t count,
			      PyObject *keywords)
{
	static const char *const names[] = { "timeout", NULL };
	SEAT seat = value_enter(source);
	struct klo_value message;
	PyObject *seconds = NULL;
	struct timeout timeout;

	if (!seat || arguments_sort(args, count, keywords, names, 0, &seconds) ||
	    timeout_start(&timeout, seconds))
		return NULL;
	return give(seat, receive(seat, source, &timeout, &message), &message);
}

static PyObject *channel_try_recv(struct value *source, PyObject *const *args, Py_ssize_t count,
				  PyObject *keywords)
{
	static const char *const names[] = { "default", NULL };
	SEAT seat = value_enter(source);
	PyObject *fallback = Py_None;
	struct klo_value message;
	int64_t status;

	if (!seat || arguments_sort(args, count, keywords, names, 0, &fallback))
		return NULL;
	status = receive(seat, source, &(struct timeout){ 0 }, &message);
	return status == -EAGAIN ? Py_NewRef(fallback) : give(seat, status, &message);
}

static PyObject *channel_recv_many(struct value *source, PyObject *const *args, Py_ssize_t count,
				   PyObject *keywords)
{
	static const char *const names[] = { "most", "timeout", NULL };
	SEAT seat = value_enter(source);
	struct klo_value messages[BATCH];
	PyObject *given[2] = { 0 };
	struct timeout timeout;
	int64_t most, received;
	PyObject *list;

	if (!seat || arguments_sort(args, count, keywords, names, 0, given) ||
	    timeout_start(&timeout, given[1]))
		return NULL;
	most = given[0] ? PyNumber_AsSsize_t(given[0], NULL) : BATCH;
	if (most < 1)
		return PyErr_Occurred() ? NULL :
					  PyErr_Format(PyExc_ValueError, "`most` is below 1");
	received = TRY_THEN_WAIT(seat, &timeout,
				 klo_recv_many(seat->task, source->share, messages,
					       most < BATCH ? most : BATCH, wait_ns));
	if (check_status(seat, received))
		return NULL;
	list = PyList_New(received);
	for (int64_t i = 0; i < received; i++) {
		PyObject *message = list ? to_python(seat, messages[i]) : NULL;

		if (!list)
			klo_release(seat->task, messages[i]);
		else if (!message || PyList_SetItem(list, i, message))
			Py_CLEAR(list);
	}
	return list;
}

static PyObject *channel_is_closed(struct value *channel, PyObject *unused __unused)
{
	SEAT seat = value_enter(channel);
	const int64_t status = seat ? KLO(seat, klo_is_closed(seat->task, channel->share)) : RAISED;

	return check_status(seat, status) ? NULL : PyBool_FromLong(status);
}

static PyObject *channel_close(struct value *channel, PyObject *unused __unused)
{
	SEAT seat = value_enter(channel);

	return seat ? none_or_raise(seat, KLO(seat, klo_close(seat->task, channel->share))) : NULL;
}

static PyObject *give_count(struct value *value,
			    int64_t (*count)(struct klo_task *, struct klo_value))
{
	SEAT seat = value_enter(value);

	return give_number(seat, seat ? KLO(seat, count(seat->task, value->share)) : RAISED);
}

static PyObject *channel_length(struct value *channel, PyObject *unused __unused)
{
	return give_count(channel, klo_length);
}

static PyObject *channel_capacity(struct value *channel, PyObject *unused __unused)
{
	return give_count(channel, klo_capacity);
}

static PyObject *broadcast_subscribe(struct value *broadcast, PyObject *unused __unused)
{
	SEAT seat = value_enter(broadcast);
	struct klo_value share;

	if (!seat)
		return NULL;
	return give(seat, KLO(seat, klo_subscribe(seat->task, broadcast->share, &share)), &share);
}

static PyObject *subscription_missed(struct value *subscription, PyObject *unused __unused)
{
	return give_count(subscription, klo_missed);
}

static PyObject *subscription_close(struct value *subscription, PyObject *unused __unused)
{
	value_drop(subscription);
	Py_RETURN_NONE;
}

#define SENDER_METHODS                                                                                 \
	METHOD("send", channel_send, METH_FASTCALL | METH_KEYWORDS,                                    \
	       "send($self, /, message, timeout=None)\n--\n\nSend, and wait for room if need be."),    \
		METHOD("try_send", channel_try_send, METH_O,                                           \
		       "try_send($self, message, /)\n--\n\nSend if there is room, and say whether."),  \
		METHOD("send_many", channel_send_many, METH_O,                                         \
		       "send_many($self, messages, /)\n--\n\n"                                         \
		       "Send these in order. After an exception, any first part may have been sent."), \
		METHOD("close", channel_close, METH_NOARGS,                                            \
		       "close($self, /)\n--\n\nRefuse further messages, in every process.")

#define RECEIVER_METHODS                                                                                  \
	METHOD("recv", channel_recv, METH_FASTCALL | METH_KEYWORDS,                                       \
	       "recv($self, /, timeout=None)\n--\n\nWait for a message."),                                \
		METHOD("recv_many", channel_recv_many, METH_FASTCALL | METH_KEYWORDS,                     \
		       "recv_many($self, /, most=256, timeout=None)\n--\n\n"                              \
		       "Wait for a message, and give it in a list with those that are ready behind it."), \
		METHOD("try_recv", channel_try_recv, METH_FASTCALL | METH_KEYWORDS,                       \
		       "try_recv($self, /, default=None)\n--\n\nA message if there is one, or the default.")

static PyMethodDef channel_methods[] = {
	SENDER_METHODS,
	RECEIVER_METHODS,
	METHOD("capacity", channel_capacity, METH_NOARGS,
	       "capacity($self, /)\n--\n\nHow many messages it can hold."),
	METHOD("is_closed", channel_is_closed, METH_NOARGS,
	       "is_closed($self, /)\n--\n\nWhether it has been closed. It may still have messages."),
	METHOD("qsize", channel_length, METH_NOARGS,
	       "qsize($self, /)\n--\n\nHow many messages it holds."),
	{ 0 },
};

static PyMethodDef broadcast_methods[] = {
	SENDER_METHODS,
	METHOD("subscribe", broadcast_subscribe, METH_NOARGS,
	       "subscribe($self, /)\n--\n\nStart to receive its messages, on this thread."),
	{ 0 },
};

static PyMethodDef subscription_methods[] = {
	RECEIVER_METHODS,
	METHOD("missed", subscription_missed, METH_NOARGS,
	       "missed($self, /)\n--\n\nHow many messages were overwritten before it got to them."),
	METHOD("close", subscription_close, METH_NOARGS,
	       "close($self, /)\n--\n\nEnd the subscription."),
	{ 0 },
};

PyType_Spec channel_spec = SEALED_SPEC("Channel", struct value, { Py_tp_methods, channel_methods });
PyType_Spec broadcast_spec =
	SEALED_SPEC("Broadcast", struct value, { Py_tp_methods, broadcast_methods });
PyType_Spec subscription_spec =
	SEALED_SPEC("Subscription", struct value, { Py_tp_methods, subscription_methods });
