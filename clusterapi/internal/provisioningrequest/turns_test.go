package provisioningrequest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// requestThatIs makes a request from words such as "alone attempting".
func requestThatIs(words string) *request {
	r := &request{object: &object{}}
	r.progress.Alone = strings.Contains(words, "alone")
	r.awaitsTurn = r.progress.Alone && !strings.Contains(words, "without a group") && !strings.Contains(words, "attempting")
	r.outOfTurn = strings.Contains(words, "for long")
	if strings.Contains(words, "attempting") || strings.Contains(words, "provisioned") {
		r.progress.Attempt = &attempt{} // A request keeps the attempt that has succeeded.
	}
	if strings.Contains(words, "provisioned") {
		r.Status.Conditions = []metav1.Condition{{Type: provisioned, Status: metav1.ConditionTrue}}
	}
	return r
}

func TestTurns(t *testing.T) {
	for name, tc := range map[string]struct {
		// requests has the oldest first, and want the indexes of those that have no attempt and may begin one.
		requests []string
		want     []int
	}{
		"new requests go side by side":                    {[]string{"new", "attempting", "new"}, []int{0, 2}},
		"one that goes alone waits for an older attempt":  {[]string{"attempting", "alone"}, nil},
		"and for a younger one":                           {[]string{"alone", "attempting"}, nil},
		"it holds back younger requests":                  {[]string{"alone", "new"}, []int{0}},
		"unless it has no group to go to":                 {[]string{"alone without a group", "new"}, []int{0, 1}},
		"an attempt that does not end stops counting":     {[]string{"alone attempting for long", "alone"}, []int{1}},
		"but not older ones":                              {[]string{"new", "attempting", "alone", "new"}, []int{0}},
		"of two that go alone, the older is first":        {[]string{"alone", "alone"}, []int{0}},
		"its attempt holds back all":                      {[]string{"new", "alone attempting", "new", "alone"}, nil},
		"one that has its nodes holds back none":          {[]string{"alone provisioned", "new"}, []int{1}},
		"nor does it keep another from going alone later": {[]string{"provisioned", "alone"}, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			var all turns
			for _, words := range tc.requests {
				all = append(all, requestThatIs(words))
			}
			var got []int
			for i, r := range all {
				if r.progress.Attempt == nil && all.mayBegin(r) {
					got = append(got, i)
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("the requests that may begin (-want +got):\n%s", diff)
			}
		})
	}
}
