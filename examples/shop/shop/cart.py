"""A shopping cart is a list of items: {"name": text, "price": cents, "quantity": number}."""


def add_item(cart, name, price, quantity=1):
    cart.append({"name": name, "price": price, "quantity": quantity})


def total(cart):
    return sum(item["price"] for item in cart)
