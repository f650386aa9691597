package config

import (
	"cmp"
	"fmt"

	"runvil/engine"
	"runvil/internal/durable"
)

// Limits bound a run. A zero field is unset.
type Limits struct {
	Steps          int64 `yaml:"max_steps"           json:"max_steps,omitempty"`
	TotalTokens    int64 `yaml:"max_total_tokens"    json:"max_total_tokens,omitempty"`
	LuaSeconds     int64 `yaml:"max_lua_seconds"     json:"max_lua_seconds,omitempty"`
	StateBytes     int64 `yaml:"max_state_bytes"     json:"max_state_bytes,omitempty"`
	Concurrency    int64 `yaml:"max_concurrency"     json:"max_concurrency,omitempty"`
	ToolIterations int64 `yaml:"max_tool_iterations" json:"max_tool_iterations,omitempty"`
	MemoryBytes    int64 `yaml:"max_memory_bytes"    json:"max_memory_bytes,omitempty"`
	LogEvents      int64 `yaml:"max_log_events"      json:"max_log_events,omitempty"`
}

type limit struct {
	name              string
	value             *int64
	standard, highest int64
}

func (l *Limits) table() []limit {
	standard := engine.Limits{}.WithDefaults()
	return []limit{
		{"max_steps", &l.Steps, durable.DefaultMaxSteps, 1_000_000_000},
		{"max_total_tokens", &l.TotalTokens, durable.DefaultMaxTotalTokens, 1 << 50},
		// A step on Lambda must end within 15 minutes.
		{"max_lua_seconds", &l.LuaSeconds, int64(standard.LuaTime.Seconds()), 600},
		{"max_state_bytes", &l.StateBytes, standard.StateBytes, 1 << 30},
		{"max_concurrency", &l.Concurrency, int64(standard.Concurrency), 256},
		{"max_tool_iterations", &l.ToolIterations, int64(standard.ToolIterations), 1000},
		{"max_memory_bytes", &l.MemoryBytes, standard.MemoryBytes, 1 << 30},
		{"max_log_events", &l.LogEvents, int64(standard.LogEvents), 1_000_000},
	}
}

func (c *Config) checkLimits() error {
	for _, limit := range c.Limits.table() {
		if *limit.value > limit.highest {
			return c.Fault("limits."+limit.name, "must be at most %d", limit.highest)
		}
	}
	return nil
}

// Lowered returns the limits of a run that asks for some by name: each one as
// asked, or else as configured, or else its default. A run may only lower a
// limit. The error is an *Error.
func (l Limits) Lowered(asked map[string]int64) (Limits, error) {
	known := map[string]bool{}
	for _, limit := range l.table() {
		known[limit.name] = true
		*limit.value = cmp.Or(*limit.value, limit.standard)
		value, given := asked[limit.name]
		if !given {
			continue
		}
		if value < 1 || value > *limit.value {
			return l, &Error{Field: "limits." + limit.name, Message: fmt.Sprintf("must be from 1 to the configured %d", *limit.value)}
		}
		*limit.value = value
	}
	for name := range asked {
		if !known[name] {
			return l, &Error{Field: "limits." + name, Message: "is not a limit; the limits are " + namesOf(known)}
		}
	}
	return l, nil
}
