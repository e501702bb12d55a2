package planner

import (
	"testing"
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

func TestAnErrorFromEventsLastsOnlyAsFarAsItIsRepeated(t *testing.T) {
	first := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	v, deadline := View{Process: Process{Policy: DefaultPolicy()}}, first.Add(time.Hour)
	for _, tc := range []struct {
		repeatedFor time.Duration
		situation   Situation
		want        txn.Class
	}{
		{0, InScaleUp, txn.Timeout},
		{9 * time.Second, InScaleUp, txn.Timeout},
		{10 * time.Second, InScaleUp, txn.Quota},
		{41 * time.Second, OutsideScaleUp, txn.Timeout},
		{82 * time.Second, OutsideScaleUp, txn.Quota},
	} {
		m := &Machine{Fault: txn.Failure{Class: txn.Quota}, FaultSeen: first, FaultReported: first.Add(tc.repeatedFor)}
		if got, _ := v.Prognosis(m, tc.situation, deadline); got.Class != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}
