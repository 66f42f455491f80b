package prose

import "testing"

func TestPhrases(t *testing.T) {
	letters := []string{"a", "b", "c", "d"}
	for _, c := range [][2]string{
		{Count(1, "row"), "1 row"}, {Count(0, "row"), "0 rows"}, {Count(1234567, "row"), "1,234,567 rows"},
		{List(letters[:0], "or"), ""}, {List(letters[:1], "or"), "a"}, {List(letters[:3], "or"), "a, b or c"},
		{Some(letters, 3), "a, b and 2 more"}, {Some(letters, 4), "a, b, c and d"},
		{Chance(0.999), "over 99%"}, {Chance(0.001), "under 1%"}, {Chance(0.5), "50%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
