"""Apps that are broken on purpose: a change to one file, and the story, fault and finding that show it."""

VARIANTS = {
    "no watermark": (
        (
            "onceward/domain/journal.py",
            "effect.watermark, effect.lease = Watermark.SENDING,",
            "_, effect.lease = None,",
        ),
        ("order", "reply lost", "duplicates"),
    ),
    "a timeout taken as a decline": (
        (
            "scenarios/subscriptions/stripe.py",
            "        answer = await self._ask(call)\n",
            "        try:\n            answer = await self._ask(call)\n        except Unanswered:\n"
            "            return Sent(Intent(id=request['id'], state=Payment.DECLINED, closed=True).as_json())\n",
        ),
        ("paid", "reply lost", "unauthorised"),
    ),
    "an event taken as approval": (
        (
            "onceward/domain/approvals.py",
            "    work.resume_at(approval.deadline)\n    return None",
            "    nobody = work.requester.model_copy(update={'id': 'an event'})\n"
            "    return _close(work, approval, Decision(outcome=Outcome.APPROVED, at=now, by=nobody))",
        ),
        ("rejected", "reply lost", "unauthorised"),
    ),
    "no watch for a stray draft": (
        ("onceward/domain/journal.py", "        work.loose_drafts += 1\n", ""),
        ("invoice", "delivered late", "lost"),
    ),
    "no fence": (
        ("scenarios/articles/opensearch.py", "document_id(snapshot.id), **fence}", "document_id(snapshot.id)}"),
        ("article", "delivered late", "duplicates"),
    ),
    "clean-up without draining": (
        ("scenarios/tenants/cleanup.py", "if aftermath.unsettled:", "if False:"),
        ("clean-up", "reply lost", "unauthorised"),
    ),
    "deployments that never expire": (
        ("scenarios/tenants/arm_templates.py", '"minValue": 0, ', ""),
        ("tenant", "delivered late", "duplicates"),
    ),
    "no watch for a stray claim": (
        ("scenarios/tenants/cleanup.py", "conclude(bool(work.data.stray_claims))", "conclude(False)"),
        ("cancelled", "delivered late", "lost"),
    ),
    "a lookup that finds nothing": (
        ("scenarios/incidents/container_apps.py", "        if done:\n", "        if False:\n"),
        ("incident", "reply lost", "needlessStops"),
    ),
}
