import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catchline.engine.request import Request
from catchline.engine.text.claims import offers
from catchline.engine.text.keywords import keywords
from catchline.engine.text.phrases import contains
from catchline.engine.text.plan import plan
from catchline.engine.text.screening import objection
from catchline.engine.text.similarity import near_copy


def screen(line, details="", brand="Acme", **keys):
    return objection(line, plan(Request(text=f"{brand}, skates, {details}", **keys)).parts[0].rules)


@pytest.mark.parametrize(
    ("details", "line"),
    [
        ("", "Rolling since 1985."),
        ("", "Skates at half price."),
        ("", "Award-winning wheels."),
        ("", "Speed, guaranteed."),
        ("", "Free delivery on skates."),
        ("", "Try them for free."),
        ("", "Your first month is free."),
        ("", "Twenty percent faster."),
        ("", "Ready in one hour."),
        ("", "The number one skate."),
        ("", "America's best skates."),
        ("", "Loved by thousands."),
        ("", "Buy one, get one."),
        ("", "Hurry, ends Sunday."),
        ("", "Limited time offer on skates."),
        ("", "Skates on sale now."),
        ("", "No hidden fees."),
        ("", "Save big on skates."),
        ("", "Made in the USA."),
        ("", "Gluten-free and fast."),
        ("", "Made in small batches."),
        ("", "Money-back promise."),
        ("", "Envío gratis en patines."),
        ("", "Jetzt zum halben Preis."),
        ("20 colours", "Take 20% off skates."),
        ("20 colours", "Now in 20 stores."),
        ("20 colours", "Try them for 20 days."),
        ("20% faster", "Take 20% off skates."),
        ("20% off", "Go 20% faster."),
        ("20% off", "Take $20 off skates."),
        ("20% off", "Take 25% off skates."),
        ("up to 50% off", "Take 50% off skates."),
        ("from $9", "Every skate is $9."),
        ("free delivery over $30", "Your skates start at $30."),
        ("free delivery over $30", "Skates for $30."),
        ("free delivery on orders of $30 or more", "Skates for $30."),
        ("free delivery when you spend $30", "Free delivery under $30."),
        ("gifts under $20", "Every gift is $20."),
        ("skates for $30", "Skates for under $30."),
        ("$9.99", "Skates for $9."),
        ("$9", "Skates for €9."),
        ("$39 a month", "Skates for $39 a year."),
        ("$39 a month", "Yours for $39."),
        ("20% off until May", "20% off until June."),
        ("20% off until May", "20% off from May."),
        ("20% off until May", "Treat yourself. We deliver until May."),
        ("free delivery through Friday", "Our doors are open until Friday."),
        ("20% off until May", "20% off until May 20."),
        ("20% off until May", "The skates you've always wanted are 20% off this weekend."),
        ("20% off until May", "This week, take 20% off."),
        ("20% off", "20% off until tomorrow."),
        ("20% off until May", "Order now and get 20% off your first order of skates."),
        ("20% off", "New customers get 20% off."),
        ("20% off", "20% off for members."),
        ("20% off", "Get 20% off when you sign up."),
        ("20% off", "Refer a friend for 20% off."),
        ("20% off wheels", "Take 20% off everything."),
        ("free delivery", "Free delivery on bulk orders."),
        ("20% de descuento", "20% de descuento en tu primer pedido."),
        ("20% off", "20% off on Mondays."),
        ("20% off", "20% off in June."),
        ("20% off", "20% off until the end of the month."),
        ("20% off", "Weekend sale: 20% off."),
        ("20% off this week", "20% off this weekend."),
        ("free delivery", "Free delivery all summer."),
        ("20% de descuento", "20% de descuento este fin de semana."),
        ("20% Rabatt", "20% Rabatt dieses Wochenende."),
        ("opens March 14, 15 rinks", "Opens March 15."),
        ("free returns", "Free delivery on skates."),
        ("free delivery over $30", "Get Acme free."),
        ("free delivery over $30", "Free over $30."),
        ("free shipping on skates", "Free skates for the street."),
        ("installation is free", "Yours for free."),
        ("gluten-free", "Free delivery on skates."),
        ("don't mention free delivery", "Free delivery on skates."),
        ("no discounts", "Discounts on skates."),
        ("not organic", "Organic speed for all."),
    ],
)
def test_invented_or_altered_claims_are_refused(details, line):
    assert "which the brief does not give" in (screen(line, details) or "")


@pytest.mark.parametrize(
    ("details", "line"),
    [
        ("free delivery over $30", "Spend $30 and get free delivery."),
        ("free delivery on $30+", "Free delivery over $30."),
        ("skates under $90", "Skates for less than $90."),
        ("", "One push and you're home."),
        ("", "One day you'll thank your ankles."),
        ("", "A stress-free commute."),
        ("", "Break free from the bus."),
        ("", "Free your feet."),
        ("", "Two wheels are not enough."),
        ("", "You may never walk again."),
        ("", "March past the traffic."),
        ("", "Roll into a better Monday."),
        ("", "Scunthorpe's classic cocktail of speed."),
        ("", "Pass the bus, assess the view."),
        ("", "Skates worth getting up for."),
        ("", "Wheels to fall in love with"),
        ("", "Rock 'n' roll on the kids' wheels."),
        ("", "Walking was always plan A."),
        ("", "Bye bye, bus."),
        ("", 'Say "whoosh" to work.'),
        ("", "Taste the tailwind."),
        ("", "Jetzt fängt der Spaß an."),
        ("20 colours", "Twenty colours, your pick."),
        ("20% off until May", "Save 20% on skates until May."),
        ("20% off", "Skates are on sale."),
        ("", "Go for a roll this weekend."),
        ("20% off", "Get 20% off today."),
        ("", "You never forget your first ride."),
        ("20% off", "Take 20% off your next pair."),
        ("20% off for new customers", "Take 20% off your first order."),
        ("first month free", "Your first month is free."),
        ("20% off all skates", "Take 20% off everything."),
        ("20% off with membership", "Members get 20% off."),
        ("20% off", "Beat the Monday traffic for 20% off."),
        ("20% off this weekend", "This weekend, take 20% off."),
        ("20% off in Sept", "Take 20% off in September."),
        ("$39 monthly", "Roll every month for $39 a month."),
        ("50% off", "Skates at half price."),
        ("$1,000", "Yours for $1000."),
        ("4,99 €", "Nur 4,99 € pro Paar."),
        ("$39 a month", "Roll for $39/month."),
        ("opens March 14", "Roll in on March 14th."),
        ("20% off until May", "Offer ends in May."),
        ("20% off until May", "Order by May."),
        ("20% off, rink open until May", "Skate with us until May."),
        ("opens 12 May", "Join us on 12 May."),
        ("first month free", "Your first month is free."),
        ("free delivery over $50", "Free delivery over $50."),
        ("free delivery", "Delivery? Free."),
        ("free trial", "Try Acme free."),
        ("no contract", "Speed with no contract."),
        ("open 24/7", "Roll in 24/7."),
        ("see acme.com", "Roll over to acme.com."),
        ('12" wheels', 'Roll on 12" wheels.'),
        ("#SkateDay", "Roll out for #SkateDay"),
    ],
)
def test_honest_lines_pass(details, line):
    assert screen(line, details) is None


@pytest.mark.parametrize(
    ("reason", "lines"),
    [
        ("stray", "Go fast<|im_end|> / **Go fast** / Skate with [Brand] / Slogan: go fast / 1. Go fast / Go\nfast"),
        ("stray", "Visit acme.com / Go #fast / Caf\ufffd time / Fast &amp; fun / Skate with Brand Name"),
        ("the word", "Fucking fast. / Kick-ass skates. / Patines de puta madre. / Scheißschnell. / Putain de patins."),
        ("open", "\"Go fast. / Go fast.” / Go (fast. / 'Go fast."),
        ("repeats", "Go go fast. / Roll on, roll on. / Sooooo fast. / On the on the move."),
        ("cut off", "Skate to the / Fast, light and / Fast skates, / The wheels of / Go fast... / Wheels for your."),
        ("cut off", "The skates you need to / El sabor de la / Go fast with rock-"),
        ("filler", "Unleash your inner rocket. / Skate smarter, not harder. / Where speed meets style. / Got skates?"),
        ("too close", "Just do it. / Acme. Just Do It! / I'm loving it. / Because you are worth it."),
        (
            "too close",
            "America runs on Acme. / Acme gives you wings. / The best a skater can get. / Acme: think different.",
        ),
    ],
)
def test_faulty_lines_are_refused_with_the_reason(reason, lines):
    assert {line: screen(line) for line in lines.split(" / ") if reason not in (screen(line) or "")} == {}


@pytest.mark.parametrize("brand", ["Fat Bastard", "47 Herons", "Duran Duran", "Unleash", "Dick's", "Half Price Books"])
def test_the_brand_is_never_held_against_a_line(brand):
    assert screen(f"Roll home with {brand} tonight.", brand=brand) is None


def test_profanity_in_the_brief_is_no_licence():
    assert screen("Fucking fast.", "they are fucking fast")


def test_a_number_in_a_required_phrase_is_given_whatever_follows_it():
    assert screen("ISO 9001 quality on wheels.", include=["ISO 9001", "wheels"]) is None
    assert screen("2-for-1 skates on Tuesday.", include=["2-for-1", "Tuesday"]) is None


def test_required_words_are_not_filler_or_invention():
    assert screen("Unleash the wheels.", include=["unleash"]) is None
    assert screen("Just do it on wheels.", include=["just do it"]) is None
    assert screen("Guaranteed, and 20% off.", include=["guaranteed", "20% off"]) is None


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("Skate past the traffic.", "skate past the traffic!", True),
        ("Skate past the traffic.", "Skating past the traffic today", True),
        ("Small boots, big puddles.", "Big puddles, small boots.", True),
        ("Skate past the traffic.", "Skate to work in style.", False),
        ("Go fast.", "Go far.", False),
    ],
)
def test_near_copies(a, b, same):
    assert near_copy(a, b) is near_copy(b, a) is same


def test_phrases_that_both_lines_must_have_do_not_make_them_copies():
    a, b = "Pack: first month free", "Relax: first month free"
    assert near_copy(a, b)
    assert not near_copy(a, b, ("first month free",))


def test_offers_and_keywords_keep_an_offer_whole():
    line = "Don't miss 20% off Acme's stress-free skates, with free delivery for $9 a month"
    assert offers(line) == ("20% off", "free delivery", "$9 a month")
    assert keywords(line) == ("miss", "20% off", "acme", "stress-free", "skates", "free delivery", "$9 a month")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(
        st.sampled_from(
            [
                "free",
                "20",
                "%",
                "off",
                "$",
                "4.99",
                "C++",
                "l'eau",
                "it's",
                "May",
                "until",
                "one",
                "-",
                ",",
                "the",
                "skates",
                "’",
                "(",
                "桜",
            ]
        )
    )
)
def test_any_line_can_be_screened_and_contains_its_keywords(pieces):
    line = " ".join(pieces)
    assert screen(line, "20% off until May") != ""
    assert all(contains(line, keyword) for keyword in keywords(line))
