package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"mars/protocol"
)

// Prometheus counts the jobs that finish in this process. It exists before the fleet does, so that
// it also sees the jobs that a restart recovers. There may be thousands of repos and workers, so only
// the series of cost name a repo, and they start with its first model call.
type Prometheus struct {
	finished, outcomes     *prometheus.CounterVec
	waited, taken          *prometheus.HistogramVec
	cost, unpriced, tokens *prometheus.CounterVec
}

// NewPrometheus starts every series at zero, so that a rate sees the first job too.
func NewPrometheus() *Prometheus {
	seconds := func(name, help string) *prometheus.HistogramVec {
		buckets := []float64{0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600}
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"kind"})
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(
			prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	spender := []string{"repo", "role", "model", "submitter"}
	p := &Prometheus{
		finished: counter("mars_jobs_finished_total", "Jobs that have finished.", "kind", "state"),
		outcomes: counter("mars_job_outcomes_total", "Finished jobs that have an outcome.", "outcome"),
		waited:   seconds("mars_job_wait_seconds", "Time from submitting a finished job to the start of its last attempt."),
		taken:    seconds("mars_job_duration_seconds", "Time that the last attempt of a finished job took."),
		cost:     counter("mars_model_cost_usd_total", "Dollars that finished jobs spent on models with a known price.", spender...),
		unpriced: counter("mars_model_unpriced_calls_total", "Model calls of finished jobs whose cost is unknown.", spender...),
		tokens:   counter("mars_model_tokens_total", "Tokens of finished jobs.", "role", "model", "type"),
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
	p.observeSpending(job)
}

func (p *Prometheus) observeSpending(job protocol.JobInfo) {
	add := func(to *prometheus.CounterVec, value float64, labels ...string) {
		// The figures come from a worker, and the library panics at a negative one or at a label that is not UTF-8.
		if series, err := to.GetMetricWithLabelValues(labels...); err == nil {
			series.Add(max(value, 0))
		}
	}
	c, model := job.Counters, cmp.Or(job.Model, protocol.Unknown)
	spender := []string{job.Repo, job.Role, model, cmp.Or(job.SubmittedBy, protocol.Unknown)}
	if cost, priced := c[protocol.CostMicroUSD]; priced {
		add(p.cost, float64(cost)/1e6, spender...)
	}
	if calls := c[protocol.UnpricedCalls]; calls > 0 {
		add(p.unpriced, float64(calls), spender...)
	}
	for kind, tokens := range map[string]int64{
		"input": c[protocol.PromptTokens] - c[protocol.CachedTokens], "cached_input": c[protocol.CachedTokens],
		"output": c[protocol.CompletionTokens],
	} {
		if tokens > 0 {
			add(p.tokens, float64(tokens), job.Role, model, kind)
		}
	}
}

func (p *Prometheus) handler(fleet protocol.FleetService) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(p.finished, p.outcomes, p.waited, p.taken, p.cost, p.unpriced, p.tokens, statusCollector{fleet},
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
	for desc, value := range map[*prometheus.Desc]int{
		queuedDesc: status.Queued, runningDesc: status.Running, workersDesc: len(status.Workers), slotsDesc: slots,
	} {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
	}
	metrics <- prometheus.MustNewConstMetric(rejectedDesc, prometheus.CounterValue, float64(status.Rejected))
}
