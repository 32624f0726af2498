from escalation_monitor.history.reading import marked_alerts
from support.news import row
from support.voices import hum, shriek


def test_a_pause_ends_the_alert_scores_nothing_and_resumes_by_itself(monitor):
    daemon = monitor()
    client = daemon.client()
    daemon.feed(shriek(3))
    client.expect("alert", event="start")
    assert client.command("pause", source="stdin", seconds=2)["ok"]
    assert client.seen("alert", event="end", reason="paused")
    assert client.seen("status", state="paused", paused_until=bool)
    client.messages.clear()
    daemon.feed(hum(3))
    client.expect("status", paused_until=None)
    assert not client.seen("reading")
    daemon.feed(hum(1))
    client.expect("reading", level="low")


def test_choices_and_the_device_id_outlast_a_restart_and_alert_ids_do_not_repeat(monitor):
    daemon, runs = monitor(), []
    for _ in range(2):
        client = daemon.client()
        runs.append([client.expect("hello")["name"], client.expect("status")])
        client.command("resume", source="stdin")
        daemon.feed(row())
        runs[-1].append(client.expect("alert", event="end")["id"])
        client.command("sensitivity", source="stdin", sensitivity=5)
        client.command("pause", source="stdin", seconds=600)
        daemon.kill()
        daemon.start()
    (name, _, first_id), (same_name, status, second_id) = runs
    assert (name, status["sensitivity"], status["state"]) == (same_name, 5, "paused")
    assert first_id != second_id


def test_a_marked_alert_has_its_evidence_which_no_client_sees(monitor):
    daemon = monitor()
    client = daemon.client()
    daemon.feed(row())
    alert_id = client.expect("alert", event="end")["id"]
    client.command("mark", id=alert_id, mark="false")
    (marked,) = marked_alerts(daemon.state)
    assert (marked.source, marked.id, marked.mark) == ("stdin", alert_id, "false")
    assert marked.evidence
    assert "evidence" not in str(client.messages)
