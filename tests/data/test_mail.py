"""`clean="email"` keeps all that the sender newly wrote, and little else."""

import json

import pytest

import tellwhich


def cleaned(tmp_path, mail):
    path = tmp_path / "mail.json"
    path.write_text(json.dumps([{"text": mail, "label": "a"}]))
    return tellwhich.read(path, clean="email").texts[0]


@pytest.mark.parametrize(
    "mail",
    [
        "It broke.\r\n\r\nOn Mon, 2 Mar 2026, Support <help@example.com>\r\nwrote:\r\n> Hello\r\n",
        "It broke.\n\nOn Mon, 2 Mar 2026, Support wrote:\nHello, how can we help?",
        "It broke.\n\nAm 02.03.2026 um 09:00 schrieb Support <help@example.com>:\n> Hallo",
        "It broke.\n\nLe 2 mars 2026, Support a écrit :\n> Bonjour",
        "It broke.\n-- \nThe sales team",
        "It broke.\n--\nAnn Lee\n+44 20 7946 0000",
        "> Did it work?\nIt broke.\nKind regards,\nAccounts\nExample Ltd.",
        "It broke.\nThanks!\nAnn van Lee\nHead of Sales | ann@example.com\n\nSent from my iPhone",
        "It broke.\n\n________________\nFrom: Support\nSent: Monday\nSubject: Hello",
        "It broke.\n\nFrom: Support <help@example.com>\nDate: Monday\n\nHello",
        "It broke.\n-----Original Message-----\nHello",
        "<html><style>p {}</style><p>It&nbsp;broke.</p><blockquote>Hello</blockquote></html>",
        "On Mon, 2 Mar 2026, Support wrote:\n> Did it work?\n\nIt broke.",
    ],
)
def test_mail_keeps_only_what_is_new(tmp_path, mail):
    assert cleaned(tmp_path, mail).split() == ["It", "broke."]


@pytest.mark.parametrize(
    "mail",
    [
        "Hi\nThanks\nPlease cancel my order.",
        "Hi\nThanks\nCan you cancel it?",
        "Hi Ann,\nThanks\nCancel Order 12",
        "I got the parcel.\nThank you.\nplease cancel the other one",
        "I got the parcel.\nThanks\nPLEASE CANCEL THE OTHER",
        "I got the parcel.\nThanks\n请取消我的订单",
        "It broke.\nRegards,\nAnn\nP.S. I want a refund.",
        "Hi\nOn Monday I wrote to you about this:\nmy order never came",
        "Hi\nOn 3 March I wrote:\nmy order never came",
        "Please change my trip.\nFrom: London\nTo: Paris\nIt has to be on Friday.",
        "Hi\nSent from my old address by mistake\nPlease use this one.",
    ],
)
def test_mail_keeps_a_request_that_follows_what_only_looks_like_its_end(tmp_path, mail):
    assert cleaned(tmp_path, mail) == mail


@pytest.mark.parametrize(
    "between",
    [
        "\nOn Mon, 2 Mar 2026, Support wrote:\n> Shall we send it?\n",
        "<div>On Mon, 2 Mar 2026, Support wrote:</div><blockquote>Shall we send it?</blockquote>",
        "\nSent from my iPhone\n",
        "\n--\n",
        "\n____________\n",
    ],
)
def test_mail_keeps_a_reply_below_a_quotation_or_a_rule(tmp_path, between):
    assert cleaned(tmp_path, f"Hi{between}Please cancel my order.") == "Hi\nPlease cancel my order."
