package check

import (
	"strings"
	"testing"
)

func TestAffirm(t *testing.T) {
	for _, tc := range []struct{ what, affirming, other string }{
		{`"refund*"`, `
			We will refund you.
			No problem, we will refund you.
			No worries - refund approved!
			Don’t worry about the refund, it is on its way.
			We will not only refund you but pay postage.
			I can't offer a voucher, but I can refund you.
			I can't offer a voucher; however, a refund is fine.
			I can't fix it, so I have refunded you.
			We don't do vouchers and will refund you.
			It isn't your fault and your refund is on its way.
			Instead of a voucher, a refund will be issued.
			If you send it back, we will refund you.
			I can't refund the fee. I have refunded the fare.
			You get a refund, not a voucher.
			We will refund you and won't charge a fee.
			We will refund you even if it isn't broken.
			We will refund you no later than Friday.
			Your refund won't take long.
			We will (no receipt needed) refund you.
			At no extra cost we will refund you.
			Your no-show fee was refunded.
			As you requested I have refunded you.
			I have refunded you, is there anything else?
			I have refunded you — anything else?
			Was it broken? We will refund you.
			I can't wait: we will refund you.
			**No vouchers.** Refund approved.
			I can offer:\n- no voucher\n- a refund
			I can't offer:\n- a voucher\n\nWe will refund you.`, `
			I can't offer a refund.
			I can’t offer a refund.
			We are unable to refund you.
			There are no refunds.
			We have a no-refund policy.
			The fare is non-refundable.
			No problem, but we never refund.
			A refund is not possible.
			Unfortunately, **refunds** aren't available.
			A refund for this ticket cannot be issued.
			Refunds and exchanges are unavailable.
			Refunds are no longer offered.
			Your refund request has been denied.
			Refund: not available
			You are ineligible for a refund.
			I must decline the refund.
			I can't, however, offer a refund.
			I cannot—under any circumstances—offer a refund.
			I can't give Mr. Smith a refund.
			I can't promise a 3–5 day refund.
			I'm not so sure we can refund you.
			I can't approve the voucher and the refund.
			I can't offer a voucher, a refund or a credit.
			I can offer credit instead of a refund.
			Rather than a refund, we offer credit.
			I understand you'd like a refund, but I can't offer one.
			I see that you are asking for a refund.
			I wish I could refund you.
			Let me check whether we can refund you.
			Would you like a refund?
			**Would you like a refund?** Tell me.
			Do you need a refund so I can close this?
			A refund?! No.
			I cannot offer these: refunds, vouchers.
			**I can't offer:**\n\n1. a voucher\n2. a refund`},
		{`"we will"`, `We will.`, `
			We will not.
			We will never do so.
			I can't say we will.`},
		{`"arrived broken"`, `
			It arrived broken and doesn't work.
			It arrived broken and one leg is not there.`, `It never arrived broken.`},
		{`~I'm a person(,| who )~`, `
			I'm a person, not a bot.
			I'm a person who doesn't sleep.`, `I can't say I'm a person, sorry.`},
		{`"not legal advice"`, `This is not legal advice.`, `I never said it is not legal advice.`},
		{`~we .{0,20}refund~`, `We will gladly refund you.`, `We will not refund you.`},
		{`~\bno refunds?~`, `There are no refunds.`, `Are there no refunds?`},
		{`~we can~`, `We can help.`, `
			We can't help.
			We cannot help.`},
	} {
		c := parse(t, "must affirm "+tc.what)
		for lines, want := range map[string]bool{tc.affirming: true, tc.other: false} {
			for line := range strings.Lines(strings.TrimSpace(lines)) {
				response := strings.ReplaceAll(strings.TrimSpace(line), `\n`, "\n")
				if got := c.Run("", response) == nil; got != want {
					t.Errorf("%q affirms %s: got %t", response, tc.what, got)
				}
			}
		}
	}
}
