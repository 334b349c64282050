package api

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"mars/protocol"
)

// Prometheus counts the jobs that finish in this process. It exists before the fleet does, so that
// it also sees the jobs that a restart recovers. No label names a repo or a worker, of which there
// may be thousands.
type Prometheus struct {
	finished, outcomes *prometheus.CounterVec
	waited, taken      *prometheus.HistogramVec
}

// NewPrometheus starts every series at zero, so that a rate sees the first job too.
func NewPrometheus() *Prometheus {
	seconds := func(name, help string) *prometheus.HistogramVec {
		buckets := []float64{0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600}
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"kind"})
	}
	p := &Prometheus{
		finished: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "mars_jobs_finished_total", Help: "Jobs that have finished."}, []string{"kind", "state"}),
		outcomes: prometheus.NewCounterVec(
			prometheus.CounterOpts{Name: "mars_job_outcomes_total", Help: "Finished jobs that have an outcome."}, []string{"outcome"}),
		waited: seconds("mars_job_wait_seconds", "Time from submitting a finished job to the start of its last attempt."),
		taken:  seconds("mars_job_duration_seconds", "Time that the last attempt of a finished job took."),
	}
	for _, outcome := range protocol.Outcomes {
		p.outcomes.WithLabelValues(string(outcome))
	}
	for _, kind := range names(protocol.Kinds) {
		p.waited.WithLabelValues(kind)
		p.taken.WithLabelValues(kind)
		for _, state := range protocol.States {
			if state.Final() {
				p.finished.WithLabelValues(kind, string(state))
			}
		}
	}
	return p
}

// Observe counts a finished job.
func (p *Prometheus) Observe(job protocol.JobInfo) {
	kind := string(job.Kind)
	p.finished.WithLabelValues(kind, string(job.State)).Inc()
	if job.Outcome != "" {
		p.outcomes.WithLabelValues(string(job.Outcome)).Inc()
	}
	if job.StartedAt != nil && job.FinishedAt != nil {
		p.waited.WithLabelValues(kind).Observe(job.StartedAt.Sub(job.CreatedAt).Seconds())
		p.taken.WithLabelValues(kind).Observe(job.FinishedAt.Sub(*job.StartedAt).Seconds())
	}
}

func (p *Prometheus) handler(fleet protocol.FleetService) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(p.finished, p.outcomes, p.waited, p.taken, statusCollector{fleet},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

var (
	queuedDesc   = prometheus.NewDesc("mars_jobs_queued", "Jobs that wait for a worker.", nil, nil)
	runningDesc  = prometheus.NewDesc("mars_jobs_running", "Jobs that a worker holds.", nil, nil)
	workersDesc  = prometheus.NewDesc("mars_workers", "Workers that are connected.", nil, nil)
	slotsDesc    = prometheus.NewDesc("mars_worker_slots", "Jobs that the workers can run at once.", nil, nil)
	rejectedDesc = prometheus.NewDesc("mars_messages_rejected_total", "Messages that were set aside as unreadable.", nil, nil)
)

// statusCollector reads the fleet once a scrape, so that the figures belong to one moment.
type statusCollector struct{ fleet protocol.FleetService }

func (c statusCollector) Describe(descs chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(c, descs)
}

func (c statusCollector) Collect(metrics chan<- prometheus.Metric) {
	status, err := c.fleet.Status(context.Background())
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(queuedDesc, err)
		return
	}
	slots := 0
	for _, worker := range status.Workers {
		slots += worker.Slots
	}
	for desc, value := range map[*prometheus.Desc]int{queuedDesc: status.Queued, runningDesc: status.Running, workersDesc: len(status.Workers), slotsDesc: slots} {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
	}
	metrics <- prometheus.MustNewConstMetric(rejectedDesc, prometheus.CounterValue, float64(status.Rejected))
}
