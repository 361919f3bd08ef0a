import unittest

from shop.cart import Cart


class CartTest(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(Cart().total(), 0)

    def test_sum(self):
        cart = Cart()
        cart.add(250)
        cart.add(100)
        self.assertEqual(cart.total(), 350)
