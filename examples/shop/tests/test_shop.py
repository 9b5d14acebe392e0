import unittest

from shop.cart import add_item, total
from shop.receipt import receipt_line


class ShopTest(unittest.TestCase):
    def test_an_empty_cart_costs_nothing(self):
        self.assertEqual(total([]), 0)

    def test_the_total_counts_quantities(self):
        cart = []
        add_item(cart, "tea", 250, quantity=3)
        add_item(cart, "cup", 400)
        self.assertEqual(total(cart), 1150)

    def test_a_receipt_line_shows_the_amount(self):
        self.assertEqual(receipt_line({"name": "tea", "price": 250, "quantity": 3}), "3 x tea: 7.50 EUR")
