def format_price(cents):
    return f"{cents // 100}.{cents % 100:02} EUR"


def receipt_line(item):
    return f"{item['quantity']} x {item['name']}: {format_price(item['price'] * item['quantity'])}"
