from prometheus_client.parser import text_string_to_metric_families

from escalation_monitor.web.prometheus import Metrics
from support.news import alert, reading, status


def scrape(metrics, source):
    families = text_string_to_metric_families(metrics.render().decode())
    samples = [sample for family in families for sample in family.samples]
    return {
        s.name.removeprefix("escalation_"): s.value for s in samples if source in s.labels.values()
    }


def test_a_room_with_any_name_has_its_figures(board):
    metrics, name = Metrics(board, []), 'a "b" \\'
    for message in [status("listening", name), reading(2.0, name), alert(source=name)]:
        board.publish(message)
    board.publish(alert(id="t", source=name, test=True))
    expected = {"listening": 1, "score": 2, "level": 0, "alert_open": 1, "alerts_total": 1}
    assert scrape(metrics, name).items() >= expected.items()


def test_a_deaf_room_has_no_level(board):
    board.publish(reading(-9.0))
    board.publish(status("unavailable"))
    figures = scrape(Metrics(board, []), "lounge")
    assert (figures["listening"], "level" in figures, "score" in figures) == (0, False, False)
