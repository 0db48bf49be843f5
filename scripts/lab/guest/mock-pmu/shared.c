// SPDX-License-Identifier: GPL-2.0
/*
 * Like a device's PMU: two counters of nanoseconds for the whole machine. mock_device follows CPU
 * hotplug by itself, as most drivers do, and mock_package leaves that to its scope.
 */
#include <linux/cpuhotplug.h>
#include <linux/timekeeping.h>

#include "mock.h"

#define COUNTERS	2
#define NANOSECONDS	0

struct shared_pmu {
	struct pmu pmu;
	unsigned long used;
};

static struct shared_pmu device_pmu, package_pmu;
/* The last that is online, since the first often cannot go offline. */
static unsigned int device_cpu;

static unsigned long *used_counters(struct perf_event *event)
{
	return &container_of(event->pmu, struct shared_pmu, pmu)->used;
}

static void shared_read(struct perf_event *event)
{
	u64 now = ktime_get_mono_fast_ns();

	if (!(event->hw.state & PERF_HES_STOPPED))
		local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void shared_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, ktime_get_mono_fast_ns());
	event->hw.state = 0;
}

static void shared_stop(struct perf_event *event, int flags)
{
	shared_read(event);
	event->hw.state = PERF_HES_STOPPED;
}

static int shared_add(struct perf_event *event, int flags)
{
	int idx = 0;

	while (idx < COUNTERS && test_and_set_bit(idx, used_counters(event)))
		idx++;
	if (idx == COUNTERS)
		return -EAGAIN;
	event->hw.idx = idx;
	event->hw.state = PERF_HES_STOPPED;
	if (flags & PERF_EF_START)
		shared_start(event, PERF_EF_RELOAD);
	return 0;
}

static void shared_del(struct perf_event *event, int flags)
{
	shared_stop(event, PERF_EF_UPDATE);
	clear_bit(event->hw.idx, used_counters(event));
}

static int shared_event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->cpu < 0 || event->attr.config != NANOSECONDS)
		return -EINVAL;
	if (!mock_group_fits(event, COUNTERS))
		return -EINVAL;
	if (event->pmu == &device_pmu.pmu)
		event->cpu = READ_ONCE(device_cpu);
	return 0;
}

static void move_device(unsigned int cpu)
{
	perf_pmu_migrate_context(&device_pmu.pmu, device_cpu, cpu);
	WRITE_ONCE(device_cpu, cpu);
}

static int device_cpu_online(unsigned int cpu)
{
	if (cpu > device_cpu)
		move_device(cpu);
	return 0;
}

static int device_cpu_offline(unsigned int cpu)
{
	unsigned int other = cpumask_any_but(cpu_online_mask, cpu);

	if (cpu == device_cpu && other < nr_cpu_ids)
		move_device(other);
	return 0;
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%u\n", READ_ONCE(device_cpu));
}
static DEVICE_ATTR_RO(cpumask);

static ssize_t event_show(struct device *dev, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "config:0-3\n");
}
static DEVICE_ATTR_RO(event);

PMU_EVENT_ATTR_STRING(nanoseconds, event_attr_time, "event=0x0");
PMU_EVENT_ATTR_STRING(nanoseconds.scale, event_attr_scale, "1e-9");
PMU_EVENT_ATTR_STRING(nanoseconds.unit, event_attr_unit, "seconds");

static struct attribute *formats[] = { &dev_attr_event.attr, NULL };
static struct attribute *events[] = {
	&event_attr_time.attr.attr, &event_attr_scale.attr.attr, &event_attr_unit.attr.attr, NULL
};
static struct attribute *own[] = { &dev_attr_cpumask.attr, NULL };
static const struct attribute_group format_group = { .name = "format", .attrs = formats };
static const struct attribute_group event_group = { .name = "events", .attrs = events };
static const struct attribute_group own_group = { .attrs = own };
static const struct attribute_group *device_groups[] = {
	&own_group, &format_group, &event_group, NULL
};

static int register_shared(struct shared_pmu *shared, const char *name, unsigned int scope)
{
	shared->pmu = (struct pmu){
		.capabilities	= PERF_PMU_CAP_NO_EXCLUDE | PERF_PMU_CAP_NO_INTERRUPT,
		.task_ctx_nr	= perf_invalid_context,
		.scope		= scope,
		/* With a scope, the core adds the cpumask. */
		.attr_groups	= scope ? device_groups + 1 : device_groups,
		.event_init	= shared_event_init,
		.add		= shared_add,
		.del		= shared_del,
		.start		= shared_start,
		.stop		= shared_stop,
		.read		= shared_read,
	};
	return perf_pmu_register(&shared->pmu, name, -1);
}

int __init mock_shared_register(void)
{
	int err = register_shared(&device_pmu, "mock_device", PERF_PMU_SCOPE_NONE);

	err = err ?: register_shared(&package_pmu, "mock_package", PERF_PMU_SCOPE_PKG);
	return err ?: min(0, cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/mock:online",
					       device_cpu_online, device_cpu_offline));
}
