/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM klosure

#if !defined(KLOSURE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KLOSURE_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(klosure_wait,
	TP_PROTO(u64 domain, u64 addr, u64 value, u64 timeout_ns),
	TP_ARGS(domain, addr, value, timeout_ns),
	TP_STRUCT__entry(__field(u64, domain)
			 __field(u64, addr)
			 __field(u64, value)
			 __field(u64, timeout_ns)),
	TP_fast_assign(__entry->domain = domain;
		       __entry->addr = addr;
		       __entry->value = value;
		       __entry->timeout_ns = timeout_ns;),
	TP_printk("domain=%llu addr=%#llx value=%#llx timeout_ns=%lld",
		  __entry->domain, __entry->addr, __entry->value, __entry->timeout_ns)
);

DECLARE_EVENT_CLASS(klosure_outcome,
	TP_PROTO(u64 domain, u64 addr, int result),
	TP_ARGS(domain, addr, result),
	TP_STRUCT__entry(__field(u64, domain)
			 __field(u64, addr)
			 __field(int, result)),
	TP_fast_assign(__entry->domain = domain;
		       __entry->addr = addr;
		       __entry->result = result;),
	TP_printk("domain=%llu addr=%#llx result=%d",
		  __entry->domain, __entry->addr, __entry->result)
);

DEFINE_EVENT(klosure_outcome, klosure_wait_end,
	TP_PROTO(u64 domain, u64 addr, int result),
	TP_ARGS(domain, addr, result)
);

DEFINE_EVENT(klosure_outcome, klosure_wake,
	TP_PROTO(u64 domain, u64 addr, int result),
	TP_ARGS(domain, addr, result)
);

TRACE_EVENT(klosure_death,
	TP_PROTO(u64 domain, u32 slot, u32 generation),
	TP_ARGS(domain, slot, generation),
	TP_STRUCT__entry(__field(u64, domain)
			 __field(u32, slot)
			 __field(u32, generation)),
	TP_fast_assign(__entry->domain = domain;
		       __entry->slot = slot;
		       __entry->generation = generation;),
	TP_printk("domain=%llu slot=%u generation=%u",
		  __entry->domain, __entry->slot, __entry->generation)
);

TRACE_EVENT(klosure_transition,
	TP_PROTO(u64 domain, u64 from, u64 to),
	TP_ARGS(domain, from, to),
	TP_STRUCT__entry(__field(u64, domain)
			 __field(u64, from)
			 __field(u64, to)),
	TP_fast_assign(__entry->domain = domain;
		       __entry->from = from;
		       __entry->to = to;),
	TP_printk("domain=%llu from=%#llx to=%#llx", __entry->domain, __entry->from, __entry->to)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
